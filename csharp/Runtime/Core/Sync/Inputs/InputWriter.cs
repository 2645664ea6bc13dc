using System;
using Tickwright.Wire;

namespace Tickwright.Sync
{
    /// <summary>Turns one connection's inputs into messages, using the empty InputAgain wherever it can.</summary>
    internal sealed class InputWriter
    {
        private readonly Input _last = new Input();
        private readonly InputAgain _again = new InputAgain();

        /// <summary>The message for an input, which is good until the next call.</summary>
        public WireMessage MessageFor(TimedInput input)
        {
            bool follows = _last.Sequence != 0
                && input.Sequence == _last.Sequence + 1
                && input.Tick == _last.Tick + 1
                && input.ViewTick == (_last.ViewTick == 0 ? 0 : _last.ViewTick + 1)
                && _last.Values.AsSpan().SequenceEqual(input.Values);
            _last.Sequence = input.Sequence;
            _last.Tick = input.Tick;
            _last.ViewTick = input.ViewTick;
            _last.Values.Clear();
            _last.Values.AddRange(input.Values);
            return follows ? _again : _last;
        }
    }
}
