// Tells the server, from the page's main thread, whether the mouse is down. A frozen page falls silent.
if (!window.parol6Pulse) {
  let pressed = false;
  const beat = () =>
    window.__viserMutable.sendMessage({ type: "GuiUpdateMessage", uuid: "pulse", updates: { pressed } });
  const on = (name, isPressed) =>
    window.addEventListener(name, (event) => {
      if (pressed === isPressed(event)) return;
      pressed = !pressed;
      beat();
    }, true);
  on("pointerdown", (event) => event.button === 0);
  on("pointermove", (event) => pressed && event.buttons === 1);
  on("blur", (event) => pressed && event.target !== window);
  on("keydown", (event) => pressed && event.key !== "Escape");
  for (const name of ["pointerup", "pointercancel", "visibilitychange"]) on(name, () => false);
  window.parol6Pulse = setInterval(beat, 50);
}
