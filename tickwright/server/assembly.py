"""From settings to the parts of a gateway. Real servers and virtual ones share it."""

from tickwright.gateway.provider import Provider
from tickwright.gateway.services import GatewayOptions
from tickwright.gateway.webhook import Webhook
from tickwright.room.matchmaking import Patience
from tickwright.room.room import Timeouts
from tickwright.server.settings import Settings


def gateway_options(settings: Settings) -> GatewayOptions:
    provider = Provider(
        audience=settings.jwt_audience,
        issuer=settings.jwt_issuer,
        secret=settings.jwt_secret,
        jwks_url=settings.jwks_url,
    )
    return GatewayOptions(
        max_rooms=settings.max_rooms,
        rooms_per_minute=settings.rooms_per_minute,
        max_name_chars=settings.max_name_chars,
        max_chat_chars=settings.max_chat_chars,
        chats_per_second=settings.chats_per_second,
        signups_per_minute=settings.signups_per_minute,
        max_subscriptions=settings.max_subscriptions,
        open_queries=settings.open_queries,
        admin_token=settings.admin_token,
        spare_secret=settings.spare_secret,
        timeouts=Timeouts(
            loading_s=settings.loading_timeout_s,
            seat_hold_s=settings.seat_hold_s,
            owner_hold_s=settings.owner_hold_s,
        ),
        patience=Patience(
            window=settings.rating_window,
            window_per_s=settings.rating_window_per_s,
            bots_after_s=settings.bots_after_s,
        ),
        rated_queues=frozenset(each.casefold() for each in settings.rated_queues),
        recovery_wait_s=settings.recovery_wait_s,
        replay_days=settings.replay_days,
        replay_megabytes=settings.replay_megabytes,
        login_methods=tuple(settings.login_methods),
        provider=provider if provider.secret or provider.jwks_url else None,
        webhook=Webhook(settings.webhook_url, settings.webhook_secret)
        if settings.webhook_url
        else None,
    )
