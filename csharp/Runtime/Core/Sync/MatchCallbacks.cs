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
        /// <summary>Tells each new Added handler of the rows that are drawn already.</summary>
        void CatchUp();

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

        public void CatchUp()
        {
            foreach (ITableCallbacks table in _tables)
            {
                table.CatchUp();
            }
        }

        /// <summary>
        /// Tells of a new frame. Events come after the rows that were added and before those that were removed,
        /// so that the game still has its own object for any row that an event names.
        /// </summary>
        public void RaiseFrame(EventQueue events, double drawnTick)
        {
            ITableCallbacks[] tables = _tables;
            for (int i = 0; i < tables.Length && !IsMuted; i++)
            {
                tables[i].RaiseAdded();
            }
            for (int i = 0; i < tables.Length && !IsMuted; i++)
            {
                tables[i].RaiseChanged();
            }
            while (!IsMuted && events.TryTake(drawnTick, out MatchEvent matchEvent))
            {
                if (_events.TryGetValue(matchEvent.Name, out IEventCallbacks? typed))
                {
                    typed.Raise(_loop, matchEvent);
                }
                EventReceived.Raise(_loop, matchEvent);
            }
            for (int i = 0; i < tables.Length && !IsMuted; i++)
            {
                tables[i].RaiseRemoved();
            }
        }
    }
}
