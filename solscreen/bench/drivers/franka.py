"""A Franka FR3 or Panda that holds the camera, through franky. It has not met hardware."""

import re
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any, Literal, TypeVar

from pydantic import Field, model_validator

from solscreen.bench.context import Context
from solscreen.bench.devices import DeviceError, ReflexStop
from solscreen.bench.drivers.blocking import heed_stop, within
from solscreen.bench.drivers.franka_joints import check_pose, stray_joint
from solscreen.titration.protocol import Frozen

T = TypeVar("T")

_WHEELS = "https://timschneider42.github.io/franky/whl/by-robot-server-version"
_ARRIVED_RAD = 0.02
_SLICE_S = 0.05
_CHECK_DESK = "Check that the joints are unlocked and FCI is active in Desk."


class FrankaArm:
    class Settings(Frozen):
        host: str = Field(pattern=r"^[\w.-]+$", description="The control box's IP address or name.")
        model: Literal["fr3", "panda"] = Field(description="Which joint limits apply.")
        views: tuple[tuple[float, ...], ...] = Field(
            (), description="Taught poses, each 7 joint angles in rad. The first is the usual one."
        )
        speed_fraction: float = Field(
            0.05, ge=0.01, le=0.2, description="The share of top speed, acceleration and jerk."
        )
        approach_rad: float = Field(
            0.5, ge=0.05, le=6, description="How far outside the views a joint may start a move."
        )
        settle_s: float = Field(1, ge=0, le=30, description="The wait for shaking to die down.")
        move_timeout_s: float = Field(60, gt=0, le=600, description="The longest one move takes.")
        timeout_s: float = Field(10, gt=0, le=120, description="The longest wait for an answer.")
        realtime: bool = Field(True, description="Insist on a real-time kernel, as the arm needs.")

        @model_validator(mode="after")
        def _reachable(self) -> "FrankaArm.Settings":
            for number, pose in enumerate(self.views):
                check_pose(pose, self.model, f"views[{number}]")
            return self

    def __init__(self, settings: Settings, context: Context) -> None:
        self._settings = settings
        self._context = context
        self._robot: Any = None
        self._moving: Any = None  # The robot, until its motion has surely ended.
        self._reflex: str | None = None

    def check(self) -> str:
        self._ready_pose()
        settings = self._settings
        return f"Franka {settings.model} at {settings.host}, {len(settings.views)} views taught"

    def current_pose(self) -> tuple[float, ...]:
        """The joint angles now, in rad, fit to be stored as a view."""
        pose = self._ask(lambda robot: robot.current_joint_positions)
        return self._allowed([round(float(angle), 4) for angle in pose], "this pose")

    def move_to_view(self, view: int) -> None:
        views = self._settings.views
        if not views:
            raise self._fault(
                f"has no views yet. Teach one with `{self._context.command('teach')}`."
            )
        view %= len(views)
        target = self._allowed(views[view], f"views[{view}]")
        # Nothing plans round obstacles, so the arm keeps to where a person has led it.
        if joint := stray_joint(self._ready_pose(), views, self._settings.approach_rad):
            raise self._fault(
                f"is far from its taught views (joint {joint}), and the way there may not be"
                " clear. Guide it close to one by hand."
            )
        with self._faults():
            self._move(target)
        self._context.clock.sleep(self._settings.settle_s)
        if joint := stray_joint(self._ready_pose(), [target], _ARRIVED_RAD):
            raise self._fault(
                f"came to rest away from views[{view}] (joint {joint}). Check that nothing holds"
                " it, and the end effector's mass in Desk."
            )

    def recover(self) -> None:
        if not self._ask(lambda robot: robot.recover_from_errors()):
            raise self._reflex_stop("recovery failed; Desk shows why")
        self._reflex = None

    def stop(self) -> None:
        """Without a move of our own there is nothing to stop: the arm obeys one program."""
        robot = self._moving
        if robot is None:
            return
        franky = self._library()
        try:
            within(self._settings.timeout_s, None, lambda _: _halt(franky, robot))
        except (TimeoutError, franky.Exception) as error:
            raise self._fault(
                "did not confirm the stop. If it still moves, press its stop button."
            ) from error
        self._moving = None

    def close(self) -> None:
        with suppress(DeviceError):
            self.stop()
        self._robot = self._moving = None

    def _move(self, target: Sequence[float]) -> None:
        timeout_s = self._settings.move_timeout_s
        deadline = time.monotonic() + timeout_s
        try:
            self._moving = self._robot
            self._robot.move(self._library().JointMotion(list(target)), asynchronous=True)
            while not self._robot.join_motion(_SLICE_S):
                heed_stop(self._context.clock)
                if time.monotonic() > deadline:
                    self.stop()
                    raise self._fault(
                        f"was stopped, since it had not arrived after {timeout_s:g} s. Raise"
                        " move_timeout_s, or teach views that lie closer together."
                    )
        finally:
            with suppress(DeviceError):  # It must not hide a Ctrl-C; the next `stop` tries again.
                self.stop()

    def _ready_pose(self) -> list[float]:
        """Where the arm is, if it is free to move."""
        if self._reflex is not None:
            raise self._reflex_stop(self._reflex)
        state = self._ask(lambda robot: robot.state)
        mode = state.robot_mode.name
        if mode == "Reflex":
            raise self._reflex_stop("it is in reflex mode")
        if mode != "Idle":
            raise self._fault(
                f"is not free to move (mode {mode}). Release its stop and guiding buttons."
                f" {_CHECK_DESK}"
            )
        return [float(angle) for angle in state.q]

    def _ask(self, question: Callable[[Any], T]) -> T:
        timeout_s, clock = self._settings.timeout_s, self._context.clock
        with self._faults():
            if self._robot is None:
                self._robot = within(timeout_s, clock, lambda _: self._connect())
            robot = self._robot
            return within(timeout_s, clock, lambda _: question(robot))

    def _connect(self) -> Any:
        franky = self._library()
        realtime = franky.RealtimeConfig
        return franky.Robot(
            self._settings.host,
            relative_dynamics_factor=self._settings.speed_fraction,
            realtime_config=realtime.Enforce if self._settings.realtime else realtime.Ignore,
        )

    @contextmanager
    def _faults(self) -> Iterator[None]:
        franky = self._library()
        try:
            yield
        except franky.IncompatibleVersionException as error:
            raise self._fault(_other_build(str(error))) from error
        except franky.RealtimeException as error:
            raise self._fault(
                f"needs real-time control ({error}). Boot a PREEMPT_RT kernel, and give this user"
                " real-time priority."
            ) from error
        except (franky.ControlException, franky.CommandException) as error:
            reason = str(error).partition("\n")[0]
            if isinstance(error, franky.ControlException):
                raise self._reflex_stop(reason) from error
            if "reflex" in reason.lower():  # Even connecting may be refused in that mode.
                raise self._reflex_stop(f"{reason} First clear it in Desk.") from error
            raise self._fault(f"refused a command ({reason}). {_CHECK_DESK}") from error
        except (TimeoutError, franky.Exception) as error:
            self._robot = None
            reason = str(error) or f"nothing within {self._settings.timeout_s:g} s"
            raise self._fault(
                f"does not answer ({reason}). Check `host` and the cable, and that no other"
                f" program controls it. {_CHECK_DESK}"
            ) from error

    def _allowed(self, pose: Sequence[float], name: str) -> tuple[float, ...]:
        try:
            check_pose(pose, self._settings.model, name)
        except ValueError as error:
            raise self._fault(f"cannot use {error}") from None
        return tuple(pose)

    def _library(self) -> Any:
        try:
            import franky
        except ImportError as error:
            raise self._fault(
                f"needs franky-control, on Linux ({error}). In the solscreen checkout, run:"
                ' pip install ".[franka]"'
            ) from error
        return franky

    def _reflex_stop(self, reason: str) -> ReflexStop:
        self._reflex = reason
        problem = f"stopped itself ({reason}). Check that nothing is in its way before it goes on."
        return ReflexStop(str(self._fault(problem)))

    def _fault(self, problem: str) -> DeviceError:
        return DeviceError(f"{self._context.name}: the arm at {self._settings.host} {problem}")


def _halt(franky: Any, robot: Any) -> None:
    """End any motion and join it: dropping a robot with an unjoined one aborts the process."""
    with suppress(franky.ControlException):  # How a stopped motion ends.
        ended = robot.join_motion(0)
        while not ended:  # A stop that overtakes the start of its motion does nothing.
            with suppress(franky.Exception):
                robot.stop()
            ended = robot.join_motion(_SLICE_S)


def _other_build(mismatch: str) -> str:
    found = re.search(r"server version: (\d+)", mismatch)
    server = found[1] if found else "VERSION"
    return (
        f"needs the build of franky for its robot server version, {server} (a Panda has"
        " 5, for libfranka 0.9.2). Run: pip install --force-reinstall --no-deps"
        f" --index-url {_WHEELS}/{server}/ franky-control"
    )
