using System;
using Tickwright.Wire;

namespace Tickwright.Sync
{
    /// <summary>Tells the server of the player's viewport when it changes, at a rate that the server allows.</summary>
    internal sealed class ViewportSender
    {
        private const double EveryMs = 100;
        private const double MaxCoordinate = 1L << 46;

        private readonly IMessageSink _sink;
        private readonly Viewport _viewport = new Viewport();
        private bool _isUnsent;
        private double _freeAt = double.NegativeInfinity;

        public ViewportSender(IMessageSink sink) => _sink = sink;

        /// <summary>Takes a box in the game's own units.</summary>
        /// <exception cref="ArgumentOutOfRangeException">A value is not finite, or a size is negative.</exception>
        public void Set(MatchRules rules, double x, double y, double halfWidth, double halfHeight)
        {
            double scale = rules.HasFixedPositions ? ColumnLayout.FixedOne : 1;
            long cellX = Cell(x, -MaxCoordinate, scale, nameof(x));
            long cellY = Cell(y, -MaxCoordinate, scale, nameof(y));
            ulong cellWidth = (ulong)Cell(halfWidth, 0, scale, nameof(halfWidth));
            ulong cellHeight = (ulong)Cell(halfHeight, 0, scale, nameof(halfHeight));
            _isUnsent |= (cellX, cellY, cellWidth, cellHeight)
                != (_viewport.X, _viewport.Y, _viewport.HalfWidth, _viewport.HalfHeight);
            _viewport.X = cellX;
            _viewport.Y = cellY;
            _viewport.HalfWidth = cellWidth;
            _viewport.HalfHeight = cellHeight;
        }

        public void Reconnect() => _isUnsent |= _viewport.HalfWidth > 0;

        public void SendIfDue(double now)
        {
            if (_isUnsent && _sink.IsConnected && now >= _freeAt)
            {
                _sink.Send(_viewport);
                _isUnsent = false;
                _freeAt = now + EveryMs;
            }
        }

        private static long Cell(double value, double least, double scale, string name) =>
            value >= least && value <= MaxCoordinate
                ? (long)Math.Round(value * scale)
                : throw new ArgumentOutOfRangeException(name, value, $"must be from {least} to {MaxCoordinate}");
    }
}
