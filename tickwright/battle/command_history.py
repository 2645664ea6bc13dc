"""What a match remembers of one player's commands, so that none applies twice."""

from tickwright.protocol import TickwrightError, wire
from tickwright.protocol.pb.journal_pb2 import CommandLog, KeyedReply
from tickwright.protocol.rate import TokenBucket
from tickwright.recent import RecentDict
from tickwright.sync.input_limits import (
    COMMAND_BURST,
    COMMANDS_A_SECOND,
    KEYED_REPLIES_KEPT,
    MAX_UNANSWERED_COMMANDS,
)
from tickwright.sync.subscriber import Subscriber


class CommandHistory:
    """Remembers one player's commands: a feed's by their sequence, and the channel's by their key.

    Only the replies of commands that a tick has had are kept. They are journalled as a
    `CommandLog`, from which the match's next owner makes the history again.
    """

    def __init__(self, log: CommandLog, last_tick: int) -> None:
        """Rebuild the history from a log, leaving out any replies after `last_tick`.

        A journal that was cut short may have such replies, for ticks that never happened.
        """
        self._answered = log.answered
        self._replies = {each.sequence: each for each in log.replies if each.tick <= last_tick}
        self._keyed: RecentDict[int, KeyedReply] = RecentDict(KEYED_REPLIES_KEPT)
        for keyed in log.keyed_replies:
            if keyed.reply.tick <= last_tick:
                self.add_keyed_reply(keyed)
        self._allowance = TokenBucket(COMMANDS_A_SECOND, COMMAND_BURST)
        self.received = max([log.answered, *self._replies])
        """The highest sequence number that has arrived from the player."""
        self.listener: Subscriber | None = None
        """The connection that gets the player's replies."""

    def to_log(self) -> CommandLog:
        """Return the history in the form that the journal keeps."""
        return CommandLog(
            answered=self._answered,
            replies=self._replies.values(),
            keyed_replies=self._keyed.values(),
        )

    def listen(self, subscriber: Subscriber | None, oldest_unanswered: int) -> None:
        """Reply on this connection from now on, and forget the replies that it has had."""
        self.listener = subscriber
        self._answered = max(self._answered, oldest_unanswered - 1)
        self.received = max(self.received, self._answered)
        for sequence in [each for each in self._replies if each <= self._answered]:
            del self._replies[sequence]

    def receive(self, sequence: int) -> bool:
        """Note that a command has arrived, and return whether this is its first time.

        Raises OUT_OF_TURN if its sender has said that it has had the reply.
        """
        if sequence <= self._answered:
            why = f"command {sequence} is out of turn; those up to {self._answered} are answered"
            raise TickwrightError(wire.OUT_OF_TURN, why)
        is_new = sequence > self.received
        self.received = max(self.received, sequence)
        return is_new

    def has_room(self, waiting: int, now: float) -> bool:
        """Whether the player may queue another command. If so, the command is counted."""
        return waiting + len(self._replies) < MAX_UNANSWERED_COMMANDS and self._allowance.take(now)

    def replies(self) -> list[wire.CommandReply]:
        """Return the replies that the player has yet to acknowledge."""
        return list(self._replies.values())

    def reply_to(self, sequence: int) -> wire.CommandReply | None:
        """Return the reply to a command from the feed, if it is still kept."""
        return self._replies.get(sequence)

    def keyed_reply(self, key: int) -> KeyedReply | None:
        """Return the reply to a command from the channel, by the hash of its key."""
        return self._keyed.get(key)

    def add_reply(self, reply: wire.CommandReply) -> None:
        """Keep a reply until the player acknowledges it."""
        if reply.sequence > self._answered:
            self._replies[reply.sequence] = reply

    def add_keyed_reply(self, keyed: KeyedReply) -> None:
        """Keep a reply for the channel, and forget the oldest if there are too many."""
        self._keyed[keyed.key] = keyed
