"""What a delivery to the studio is about. A topic is also the kind of the hooks that take it."""

RESULT = "match_ended"
ACCOUNT_DELETED = "account_deleted"
ROOM_CANCELLED = "room_cancelled"
NEWS_TOPICS = (RESULT, ACCOUNT_DELETED, ROOM_CANCELLED)
"""Every topic that is not a backend event's."""
_EVENT_PREFIX = "event:"


def event_topic(name: str) -> str:
    """The topic of the backend events of this name."""
    return _EVENT_PREFIX + name


def is_event(topic: str) -> bool:
    """Whether a topic is that of a backend event."""
    return topic.startswith(_EVENT_PREFIX)


def topic_name(topic: str) -> str:
    """A topic as an operator writes it, which for an event is its name."""
    return topic.removeprefix(_EVENT_PREFIX)
