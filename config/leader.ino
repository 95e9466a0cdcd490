// Streams a leader arm to parol6, 100 lines a second: $ms,hold,grip,count,...*CRC
// It has not been run on a board. docs/leader-arm.md has the wiring.

const uint8_t PINS[] = {A0, A1, A2, A3, A4, A5, A6};  // The wipers, from the base outwards.
const uint8_t HOLD_PIN = 2, GRIP_PIN = 3;             // Buttons that close to ground.
const uint32_t PERIOD_MS = 10;
uint32_t sent = 0;

// CRC-16/CCITT-FALSE.
uint16_t checksum(const char *text) {
  uint16_t crc = 0xFFFF;
  for (; *text; text++) {
    crc ^= (uint16_t)*text << 8;
    for (uint8_t i = 0; i < 8; i++) crc = crc & 0x8000 ? (crc << 1) ^ 0x1021 : crc << 1;
  }
  return crc;
}

void setup() {
  pinMode(HOLD_PIN, INPUT_PULLUP);
  pinMode(GRIP_PIN, INPUT_PULLUP);
  Serial.begin(115200);
}

void loop() {
  if (millis() - sent < PERIOD_MS) return;
  sent = millis();
  char line[24 + 6 * sizeof PINS];
  char *end = line + sprintf(line, "$%lu,%d,%d", (unsigned long)sent,
                             digitalRead(HOLD_PIN) == LOW, digitalRead(GRIP_PIN) == LOW);
  for (uint8_t pin : PINS) end += sprintf(end, ",%d", analogRead(pin));
  sprintf(end, "*%04X\n", checksum(line + 1));
  Serial.print(line);
}
