"""Poses and figures as the messages that RViz draws."""

from collections.abc import Iterable
from typing import Any

from geometry_msgs.msg import Point
from std_msgs.msg import Header
from visualization_msgs.msg import Marker, MarkerArray

from parol6_core.poses import Array, to_xyz_quat
from parol6_core.rviz import Figure


def set_pose(message: Any, T: Array) -> Any:
    p, r = message.position, message.orientation
    p.x, p.y, p.z, r.x, r.y, r.z, r.w = to_xyz_quat(T).tolist()
    return message


def markers(figures: Iterable[Figure]) -> MarkerArray:
    """They replace all that the topic has shown."""
    return MarkerArray(markers=[Marker(action=Marker.DELETEALL), *map(_marker, figures)])


def _marker(figure: Figure) -> Any:
    marker = Marker(header=Header(frame_id=figure.frame), ns=figure.name, frame_locked=True)
    marker.type = Marker.LINE_LIST if figure.lines else Marker.SPHERE_LIST
    marker.points = [Point(x=x, y=y, z=z) for x, y, z in figure.points.tolist()]
    marker.scale.x = 0.0015 if figure.lines else 0.008
    marker.scale.y = marker.scale.z = 0.0 if figure.lines else marker.scale.x
    marker.color.r, marker.color.g, marker.color.b, marker.color.a = (*figure.color, 1.0)
    return marker
