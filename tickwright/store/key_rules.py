"""Which players may read and write the documents under each key."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, get_args

from tickwright.protocol import TickwrightError
from tickwright.protocol.documents import check_key, check_prefix

Reader = Literal["server", "owner", "anyone"]
Writer = Literal["server", "owner"]


@dataclass(frozen=True)
class KeyRule:
    """Who may use one key or, if the pattern ends in `*`, every key that begins with the rest.

    Making one raises ValueError if it could not be obeyed.
    """

    pattern: str
    read: Reader = "server"
    write: Writer = "server"

    def __post_init__(self) -> None:
        try:
            if isinstance(self.pattern, str) and self.is_prefix:
                check_prefix(self.stem, "key")
            else:
                check_key(self.pattern)
        except TickwrightError as error:
            raise ValueError(error.message) from None
        if self.read not in get_args(Reader):
            raise ValueError(f"read: it should be server, owner or anyone, not {self.read!r}")
        if self.write not in get_args(Writer):
            raise ValueError(f"write: it should be server or owner, not {self.write!r}")
        if self.write == "owner" and self.read == "server":
            # A conditional write would tell the owner of a document that they may not read.
            raise ValueError("read: an owner who may write a key must be able to read it")

    @classmethod
    def parse(cls, text: str) -> "KeyRule":
        """Read a rule as a setting has it. Raises ValueError."""
        pattern, _, access = text.partition("=")
        read, slash, write = access.lower().partition("/")
        if not slash:
            raise ValueError("it should be KEY=READ/WRITE, such as profile=anyone/owner")
        return cls(pattern.strip(), read.strip(), write.strip())  # type: ignore[arg-type]

    @property
    def is_prefix(self) -> bool:
        """Whether the pattern ends in `*`."""
        return self.pattern.endswith("*")

    @property
    def stem(self) -> str:
        """The key, or the text that its keys begin with."""
        return self.pattern.removesuffix("*")

    def covers(self, key: str) -> bool:
        """Whether the rule applies to a key."""
        return key.startswith(self.stem) if self.is_prefix else key == self.pattern

    def lets_read(self, *, is_owner: bool) -> bool:
        """Whether a player may read such a document."""
        return self.read == "anyone" or (self.read == "owner" and is_owner)


class KeyRules:
    """A server's rules. The most specific one decides. A key with none is the server's alone."""

    def __init__(self, rules: Iterable[KeyRule]) -> None:
        """Of two rules with one pattern, the later is kept."""
        by_pattern = {each.pattern: each for each in (KeyRule("*"), *rules)}
        self.in_order = sorted(
            by_pattern.values(), key=lambda each: (each.is_prefix, -len(each.stem))
        )
        """The rules, the most specific first. The last covers every key."""

    def rule_for(self, key: str) -> KeyRule:
        """Return the most specific rule that covers a key."""
        return next(each for each in self.in_order if each.covers(key))
