using System;
using System.Collections.Generic;
using System.Linq;

namespace Tickwright.Sync
{
    /// <summary>A player's inputs, from when they are set until the server says that they have applied.</summary>
    /// <remarks>
    /// A held field keeps its value from tick to tick. An input in which any once field is set is an
    /// action: it waits in a queue, and gets a tick to itself.
    /// </remarks>
    internal sealed class InputOutbox
    {
        public const int MaxQueuedActions = 64;

        // Fewer than the server's burst allowance, so that a stall never ends in a refusal.
        private const int MaxUnacknowledged = 100;

        private readonly List<TimedInput> _actions = new List<TimedInput>(MaxQueuedActions);
        private readonly List<TimedInput> _retries = new List<TimedInput>(MaxUnacknowledged);
        private readonly Stack<TimedInput> _spare = new Stack<TimedInput>();
        private long[] _heldAsSent;
        private long[] _heldOnServer;
        private long[] _replayed;
        private bool _mustSendHeld;

        public InputOutbox(RecordLayout layout)
        {
            Layout = layout;
            Draft = new long[layout.Width];
            _heldAsSent = new long[layout.Width];
            _heldOnServer = new long[layout.Width];
            _replayed = new long[layout.Width];
            for (int i = 0; i < MaxUnacknowledged + MaxQueuedActions; i++)
            {
                _spare.Push(new TimedInput(layout.Width));
            }
        }

        public RecordLayout Layout { get; private set; }

        /// <summary>The cells as the game has set them. Its once fields are those of the next action.</summary>
        public long[] Draft { get; private set; }

        /// <summary>The sequence of the last input sent.</summary>
        public uint Sequence { get; private set; }

        /// <summary>The inputs that have been sent and have not yet applied, oldest first.</summary>
        public List<TimedInput> Unacknowledged { get; } = new List<TimedInput>(MaxUnacknowledged);

        public bool IsFull => Unacknowledged.Count >= MaxUnacknowledged;

        /// <summary>Whether the next input would change anything.</summary>
        public bool HasChange =>
            _mustSendHeld || _retries.Count + _actions.Count > 0 || !Draft.AsSpan().SequenceEqual(_heldAsSent);

        /// <summary>Queues the draft if it is an action, and clears its once fields.</summary>
        /// <returns>False if the action was dropped because too many are waiting.</returns>
        public bool QueueAction()
        {
            if (!IsAction(Draft))
            {
                return true;
            }
            bool hasRoom = _actions.Count < MaxQueuedActions;
            if (hasRoom)
            {
                _actions.Add(CopyOf(Draft));
            }
            CopyHeld(Draft, Draft);
            return hasRoom;
        }

        /// <summary>Numbers the next input to send. The outbox must not be full, nor its draft an action.</summary>
        public TimedInput Stamp(long tick, long viewTick)
        {
            TimedInput input = TakeFirst(_retries) ?? TakeFirst(_actions) ?? CopyOf(Draft);
            input.Sequence = ++Sequence;
            input.Tick = unchecked((uint)tick);
            input.ViewTick = unchecked((uint)viewTick);
            Unacknowledged.Add(input);
            CopyHeld(input.Values, _heldAsSent);
            _mustSendHeld = false;
            return input;
        }

        public void Acknowledge(uint sequence)
        {
            while (Unacknowledged.Count > 0 && Unacknowledged[0].Sequence <= sequence)
            {
                TimedInput input = TakeFirst(Unacknowledged)!;
                CopyHeld(input.Values, _heldOnServer);
                _spare.Push(input);
            }
        }

        /// <summary>
        /// Takes back a refused input. Ranges are checked before sending, so it was mistimed, and can go again.
        /// </summary>
        public void Refuse(uint sequence)
        {
            for (int i = 0; i < Unacknowledged.Count; i++)
            {
                TimedInput input = Unacknowledged[i];
                if (input.Sequence != sequence)
                {
                    continue;
                }
                Unacknowledged.RemoveAt(i);
                if (IsAction(input.Values))
                {
                    _retries.Add(input);
                }
                else
                {
                    _spare.Push(input);
                }
                return;
            }
        }

        /// <summary>A connection is up, to a server that has had the inputs up to a sequence.</summary>
        public void Reconnect(uint lastReceived)
        {
            Sequence = Math.Max(Sequence, lastReceived);

            // The server lets go of held inputs when their player drops.
            _mustSendHeld = Draft.Any(cell => cell != 0);
        }

        /// <summary>Matches every input to new fields, by name. A value that does not fit becomes 0.</summary>
        public void FollowUpgrade(RecordLayout layout)
        {
            RecordLayout former = Layout;
            Layout = layout;
            long[] Carried(long[] cells) => FieldCodec.CarryInput(former, cells, layout);
            Draft = Carried(Draft);
            _heldAsSent = Carried(_heldAsSent);
            _heldOnServer = Carried(_heldOnServer);
            _replayed = new long[layout.Width];
            CopyHeld(_heldAsSent, _heldAsSent);
            foreach (TimedInput input in Unacknowledged.Concat(_actions).Concat(_retries).Concat(_spare))
            {
                input.Values = Carried(input.Values);
            }
        }

        /// <summary>Begins to go through the ticks after the server's newest, with the input for each.</summary>
        public Replay BeginReplay()
        {
            _heldOnServer.CopyTo(_replayed, 0);
            return new Replay(this);
        }

        private static TimedInput? TakeFirst(List<TimedInput> inputs)
        {
            if (inputs.Count == 0)
            {
                return null;
            }
            TimedInput first = inputs[0];
            inputs.RemoveAt(0);
            return first;
        }

        private TimedInput CopyOf(long[] cells)
        {
            TimedInput input = _spare.Pop();
            cells.CopyTo(input.Values, 0);
            return input;
        }

        private bool IsAction(long[] cells)
        {
            foreach (ColumnLayout field in Layout.Columns)
            {
                if (field.Schema.Once && cells[field.Cell] != 0)
                {
                    return true;
                }
            }
            return false;
        }

        /// <summary>Copies the held fields, and sets the once fields to 0.</summary>
        private void CopyHeld(long[] from, long[] to)
        {
            foreach (ColumnLayout field in Layout.Columns)
            {
                to[field.Cell] = field.Schema.Once ? 0 : from[field.Cell];
            }
        }

        /// <summary>The inputs as the server is expected to apply them.</summary>
        internal struct Replay
        {
            private readonly InputOutbox _outbox;
            private int _next;

            public Replay(InputOutbox outbox)
            {
                _outbox = outbox;
                _next = 0;
            }

            /// <summary>
            /// The input for the next tick. Those due together merge, the last winning, except for actions.
            /// </summary>
            public long[] InputFor(long tick)
            {
                List<TimedInput> sent = _outbox.Unacknowledged;
                long[] cells = _outbox._replayed;
                _outbox.CopyHeld(cells, cells);
                while (_next < sent.Count && sent[_next].Tick <= tick && !_outbox.IsAction(cells))
                {
                    sent[_next++].Values.CopyTo(cells, 0);
                }
                return cells;
            }
        }
    }
}
