using System;
using System.Collections.Generic;
using Tickwright.CodeGen;
using Tickwright.Wire;

namespace Tickwright.Sync
{
    /// <summary>
    /// Takes the input fields that a game sets by name, and sends inputs on each connection until they apply.
    /// </summary>
    internal sealed class InputSender
    {
        private readonly IMessageSink _sink;
        private readonly MatchStats _stats;

        // The fields that the game's code was written for, which may since have gone or narrowed.
        private readonly Dictionary<string, ColumnLayout?> _formerFields = new Dictionary<string, ColumnLayout?>();
        private InputWriter _writer = new InputWriter();
        private uint _acknowledged;

        public InputSender(RecordLayout layout, IMessageSink sink, MatchStats stats)
        {
            _sink = sink;
            _stats = stats;
            Outbox = new InputOutbox(layout);
            foreach (Field field in layout.Fields)
            {
                _formerFields[field.Name] = null;
            }
        }

        public InputOutbox Outbox { get; }

        /// <exception cref="FieldException">There is no such field.</exception>
        public FieldValue Get(string name) =>
            HasGone(name) ? 0 : FieldCodec.ValueOf(Outbox.Layout.Column(name), Outbox.Draft);

        /// <summary>
        /// Sets a field. One that has gone is ignored, and a value that only earlier rules took becomes 0.
        /// </summary>
        /// <exception cref="FieldException">There is no such field, or the value does not fit.</exception>
        public void Set(string name, FieldValue value)
        {
            if (HasGone(name))
            {
                return;
            }
            ColumnLayout field = Outbox.Layout.Column(name);
            bool hasNarrowed = !FieldCodec.TryNumberCell(field, value, out _)
                && _formerFields.TryGetValue(name, out ColumnLayout? former)
                && former != null
                && FieldCodec.TryNumberCell(former, value, out _);
            Outbox.Draft[field.Cell] = hasNarrowed ? 0 : FieldCodec.NumberCell(Outbox.Layout, field, value);
        }

        /// <summary>
        /// Queues the once fields that have been set. Returns the error if too many wait, so that they were dropped.
        /// </summary>
        public TickwrightException? QueueAction() => Outbox.QueueAction() ? null : new TickwrightException(
            ErrorCode.RateLimited,
            $"an input was dropped: {InputOutbox.MaxQueuedActions} with once fields are already waiting to be sent");

        /// <summary>Sends the input for a tick, unless too many are still unacknowledged.</summary>
        public void Send(long tick, long viewTick)
        {
            if (!Outbox.IsFull)
            {
                _sink.SendInput(_writer.MessageFor(Outbox.Stamp(tick, viewTick)));
                _stats.InputsSent++;
            }
        }

        /// <summary>The inputs that an acknowledgement covers are in the state that follows it.</summary>
        public void NoteAck(InputAck ack)
        {
            _acknowledged = ack.Sequence;
            _stats.InputMarginMs = ack.MarginMs ?? _stats.InputMarginMs;
        }

        public void NoteState() => Outbox.Acknowledge(_acknowledged);

        public void NoteRefusal(uint sequence)
        {
            _stats.InputsRefused++;
            Outbox.Refuse(sequence);
        }

        /// <summary>Sends again the inputs that a new connection's server has not had.</summary>
        public void Reconnect(uint lastReceived)
        {
            _writer = new InputWriter();
            _acknowledged = Math.Min(_acknowledged, lastReceived);
            Outbox.Reconnect(lastReceived);
            foreach (TimedInput input in Outbox.Unacknowledged)
            {
                if (input.Sequence > lastReceived)
                {
                    _sink.Send(_writer.MessageFor(input));
                }
            }
        }

        public void FollowUpgrade(RecordLayout layout)
        {
            foreach (ColumnLayout field in Outbox.Layout.Columns)
            {
                // The game's code was written for the earliest form of a field.
                _formerFields.TryGetValue(field.Name, out ColumnLayout? earliest);
                _formerFields[field.Name] = earliest ?? field;
            }
            Outbox.FollowUpgrade(layout);
        }

        private bool HasGone(string name) => Outbox.Layout.Find(name) == null && _formerFields.ContainsKey(name);
    }
}
