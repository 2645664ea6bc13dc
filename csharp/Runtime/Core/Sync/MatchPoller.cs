using Tickwright.Polling;

namespace Tickwright.Sync
{
    /// <summary>
    /// A match's work in each poll, in order: receive, run the player's tick, draw, and tell the game.
    /// </summary>
    internal sealed class MatchPoller : IPolled
    {
        private readonly PollLoop _loop;
        private readonly MatchLink _link;
        private readonly MatchCallbacks _callbacks;
        private bool _isInTick;
        private bool _hasToldAll;

        public MatchPoller(PollLoop loop, MatchLink link, MatchCallbacks callbacks)
        {
            _loop = loop;
            _link = link;
            _callbacks = callbacks;
        }

        /// <summary>Whether a state has been drawn, so that the match can be given to the game.</summary>
        public bool IsOpen { get; private set; }

        /// <summary>Whether the match is closed, and the game has been told everything that it wants to hear.</summary>
        public bool IsFinished => _hasToldAll || _callbacks.IsMuted;

        public double DrawnTick { get; private set; }

        public void Poll()
        {
            _link.Poll();
            bool isLast = _link.Status == ConnectionStatus.Closed;
            if (_link.Session is { HasState: true } session && !_callbacks.IsMuted)
            {
                if (!IsOpen)
                {
                    // Callbacks wait for the next poll, by when the game has had the match and added its handlers.
                    DrawnTick = session.Draw(_loop.NowMs);
                    _link.Changes.Clear();
                    IsOpen = true;
                    return;
                }
                Send(session);
                Show(session);
            }
            if (isLast)
            {
                Finish();
            }
            else if (IsOpen)
            {
                RaiseStatusChanges();
            }
        }

        public void FlushInput()
        {
            double now = _loop.ReadClock();
            if (!_isInTick && _link.Session is { IsPlaying: true } session
                && session.Player.TryTakeTickEarly(now, out long tick))
            {
                // This may be outside a poll, so BeforeInput is not raised.
                RunTick(session, tick, now, asksGame: false);
            }
        }

        /// <summary>
        /// Closes the match at the game's wish. It may be tearing its scene down, so it hears no more of rows or
        /// events.
        /// </summary>
        public void Close()
        {
            _callbacks.Mute();
            _link.Close(result: null, failure: null);
        }

        private void Send(MatchSession session)
        {
            double now = _loop.NowMs;
            session.QueueAction();
            if (session.IsPlaying && session.Player.TryTakeTick(now, out long tick))
            {
                RunTick(session, tick, now, session.Player.TakeChoice());
            }
            session.Viewport.SendIfDue(now);
            session.Commands.SettleThrough(session.Views.Latest.Current!.Tick);
        }

        private void RunTick(MatchSession session, long tick, double now, bool asksGame)
        {
            _isInTick = true;
            try
            {
                if (asksGame)
                {
                    _callbacks.BeforeInput.Raise(_loop);
                }
                session.QueueAction();
                if (session.IsPlaying)
                {
                    session.Player.RunTick(tick, session.Feed, now);
                }
            }
            finally
            {
                _isInTick = false;
            }
        }

        private void Show(MatchSession session)
        {
            _callbacks.StartNewHandlers();

            // A handler may have closed the match, whose tables must then keep what they last showed.
            if (_callbacks.IsMuted)
            {
                return;
            }
            DrawnTick = session.Draw(_loop.NowMs);
            MatchNews news = session.TakeNews();
            if ((news & MatchNews.Upgrade) != 0)
            {
                _callbacks.Upgraded.Raise(_loop);
            }
            if (session.Feed.Events.IsOverfull)
            {
                session.Feed.Events.ReleaseAll();
            }
            _callbacks.RaiseFrame(session.Feed.Events, DrawnTick);
            if (_callbacks.IsMuted)
            {
                return;
            }
            if ((news & MatchNews.Pace) != 0)
            {
                _callbacks.PaceChanged.Raise(_loop);
            }
            if ((news & MatchNews.State) != 0)
            {
                _callbacks.StateReceived.Raise(_loop, session.Feed.Tick);
            }
            while (session.Warnings.Count > 0)
            {
                _callbacks.Warn(session.Warnings.Dequeue());
            }
        }

        private void RaiseStatusChanges()
        {
            // Closed is the last thing that the game hears, so it waits for the last poll.
            while (_link.Changes.Count > 0 && _link.Changes.Peek().Status != ConnectionStatus.Closed)
            {
                (ConnectionStatus status, TickwrightException? cause) = _link.Changes.Dequeue();
                _callbacks.StatusChanged.Raise(_loop, status, cause);
            }
        }

        private void Finish()
        {
            _loop.Remove(this);
            RaiseStatusChanges();
            if (_link.Result != null && !_callbacks.IsMuted)
            {
                _callbacks.Ended.Raise(_loop, _link.Result);
            }
            _callbacks.StatusChanged.Raise(_loop, ConnectionStatus.Closed, _link.Failure);
            _hasToldAll = true;
        }
    }
}
