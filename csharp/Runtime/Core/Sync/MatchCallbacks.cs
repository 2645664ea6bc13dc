using System;
using System.Collections.Generic;
using Tickwright.Polling;
using Tickwright.Wire;

namespace Tickwright.Sync
{
    /// <summary>
    /// A table's handlers, whatever the type of its rows. Each method compares the drawn frame with the last.
    /// </summary>
    internal interface ITableCallbacks
    {
        /// <summary>
        /// Starts the handlers that have been added, and returns whether there were any. One for Added is told of the
        /// rows that are drawn already.
        /// </summary>
        bool StartNewHandlers();

        void RaiseAdded();

        void RaiseChanged();

        void RaiseRemoved();
    }

    /// <summary>The handlers for one of the game's events, whatever its type.</summary>
    internal interface IEventCallbacks
    {
        void Raise(PollLoop loop, MatchEvent matchEvent);
    }

    /// <summary>All the handlers that a game has given to a match.</summary>
    internal sealed class MatchCallbacks
    {
        private readonly PollLoop _loop;
        private readonly Dictionary<string, IEventCallbacks> _events = new Dictionary<string, IEventCallbacks>();
        private ITableCallbacks[] _tables = Array.Empty<ITableCallbacks>();

        public MatchCallbacks(PollLoop loop) => _loop = loop;

        public Handlers<ConnectionStatus, TickwrightException?> StatusChanged { get; } =
            new Handlers<ConnectionStatus, TickwrightException?>();

        public Handlers<MatchResult> Ended { get; } = new Handlers<MatchResult>();

        public Handlers Upgraded { get; } = new Handlers();

        public Handlers PaceChanged { get; } = new Handlers();

        public Handlers<long> StateReceived { get; } = new Handlers<long>();

        public Handlers<MatchEvent> EventReceived { get; } = new Handlers<MatchEvent>();

        public Handlers BeforeInput { get; } = new Handlers();

        public Handlers<TickwrightException> Warning { get; } = new Handlers<TickwrightException>();

        /// <summary>Whether the game has closed the match, which a handler may do in the middle of a frame.</summary>
        public bool IsMuted { get; private set; }

        public void Mute() => IsMuted = true;

        public void AddTable(ITableCallbacks table) => _tables = CopyOnWrite.With(_tables, table);

        public void AddEvent(string name, IEventCallbacks handlers) => _events.Add(name, handlers);

        public void Warn(TickwrightException warning)
        {
            if (Warning.IsEmpty)
            {
                _loop.Report(warning);
            }
            Warning.Raise(_loop, warning);
        }

        /// <summary>Starts every table's new handlers, and any that those add. Call it only between frames.</summary>
        public void StartNewHandlers()
        {
            bool hadNew;
            do
            {
                hadNew = false;
                foreach (ITableCallbacks table in _tables)
                {
                    hadNew |= table.StartNewHandlers();
                }
            }
            while (hadNew);
        }

        /// <summary>
        /// Tells of a new frame. Events come after the rows that were added and before those that were removed,
        /// so that the game still has its own object for any row that an event names.
        /// </summary>
        public void RaiseFrame(EventQueue events, double drawnTick)
        {
            foreach (ITableCallbacks table in _tables)
            {
                table.RaiseAdded();
            }
            foreach (ITableCallbacks table in _tables)
            {
                table.RaiseChanged();
            }
            while (!IsMuted && events.TryTake(drawnTick, out MatchEvent matchEvent))
            {
                if (_events.TryGetValue(matchEvent.Name, out IEventCallbacks? typed))
                {
                    typed.Raise(_loop, matchEvent);
                }
                if (!IsMuted)
                {
                    EventReceived.Raise(_loop, matchEvent);
                }
            }
            foreach (ITableCallbacks table in _tables)
            {
                table.RaiseRemoved();
            }
        }
    }
}
