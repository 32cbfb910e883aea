"""The planner's work on single parts, for one plan of some files."""

import polars as pl

from fadecast.domain.supply.studies import Studies
from fadecast.messages.frames import MESSAGES_AT_ONCE, message_frame
from fadecast.messages.plans import Plan


class FramedStudies(Studies):
    """A study ends with its plan, which is kept as a row of a frame. That takes half the memory of its message."""

    def __init__(self) -> None:
        super().__init__()
        self._frames: list[pl.DataFrame] = []
        self._unframed: list[bytes] = []

    def take_frames(self) -> list[pl.DataFrame]:
        """The plans made since the last call, in no order."""
        self._frame_messages()
        frames, self._frames = self._frames, []
        return frames

    def _keep(self, messages: dict[str, bytes]) -> None:
        self.drop(messages)
        self._unframed += messages.values()
        if len(self._unframed) >= MESSAGES_AT_ONCE:
            self._frame_messages()

    def _frame_messages(self) -> None:
        if self._unframed:
            self._frames.append(message_frame(Plan, self._unframed))
        self._unframed = []
