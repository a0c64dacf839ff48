"""What names a folder of footage in the registry."""

from pydantic import BaseModel


class FootageRecord(BaseModel):
    name: str
    fingerprint: str
    """Of its recordings, their labels and any cameras' settings."""
    recordings: int
    fires: int

    @property
    def label(self) -> str:
        return f"{self.name} ({self.fingerprint[:6]})"

    @property
    def contents(self) -> str:
        return f"{self.recordings} recording{'' if self.recordings == 1 else 's'}, {self.fires} with a fire"
