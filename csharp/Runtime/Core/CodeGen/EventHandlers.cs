using System;
using Tickwright.Polling;
using Tickwright.Sync;

namespace Tickwright.CodeGen
{
    /// <summary>For generated code: the handlers of one of a game's events.</summary>
    /// <typeparam name="TEvent">The struct that holds the event's fields.</typeparam>
    public sealed class EventHandlers<TEvent> : IEventCallbacks
    {
        private readonly Handlers<TEvent> _handlers = new Handlers<TEvent>();
        private readonly Func<MatchEvent, TEvent> _read;

        internal EventHandlers(Func<MatchEvent, TEvent> read) => _read = read;

        /// <summary>Adds a handler.</summary>
        public void Add(Action<TEvent> handler) => _handlers.Add(handler);

        /// <summary>Removes a handler.</summary>
        public void Remove(Action<TEvent> handler) => _handlers.Remove(handler);

        void IEventCallbacks.Raise(PollLoop loop, MatchEvent matchEvent)
        {
            if (!_handlers.IsEmpty)
            {
                _handlers.Raise(loop, _read(matchEvent));
            }
        }
    }
}
