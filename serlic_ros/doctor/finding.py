"""What a check tells the user."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Finding:
    subject: str
    state: str
    advice: str = ""  # what to change, if anything
    is_fault: bool = False  # nothing will work until that is done

    @property
    def verdict(self) -> str:
        return "fault" if self.is_fault else "advice" if self.advice else "ok"
