"""A gripper's two services: `grip` opens or closes it, and `jaws` aims at any opening.

No standard service takes a plain number, so `jaws` has the type that sets a parameter.
"""

import math
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any

from rcl_interfaces.msg import ParameterType
from rcl_interfaces.srv import SetParametersAtomically
from rclpy.parameter import Parameter
from std_srvs.srv import SetBool

from parol6_core.devices import Outcome, settled
from parol6_core.ros.services import Services

Jaws = SetParametersAtomically
_OPENING = "opening"


def jaws_request(opening: float) -> Any:
    return Jaws.Request(parameters=[Parameter(_OPENING, value=float(opening)).to_parameter_msg()])


def serve_gripper(services: Services, grip: Callable[[float], Future[Outcome]]) -> None:
    def aim(request: Any) -> Future[Outcome]:
        match request.parameters:
            case [one] if (one.name, one.value.type) == (_OPENING, ParameterType.PARAMETER_DOUBLE):
                opening = one.value.double_value
            case _:
                opening = math.nan
        if 0 <= opening <= 1:
            return grip(opening)
        return settled(
            False, f"That is no opening. Give one double named {_OPENING}, from 0 (closed) to 1."
        )

    def fill(response: Any, outcome: Outcome) -> None:
        response.result.successful, response.result.reason = outcome

    services.offer(SetBool, "~/grip", lambda request: grip(float(not request.data)))
    services.offer(Jaws, "~/jaws", aim, fill)
