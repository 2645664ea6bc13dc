using Tickwright.Polling;
using Tickwright.Sync;

namespace Tickwright.CodeGen
{
    /// <summary>For generated code: what a match's constructor passes on to <see cref="Match"/>.</summary>
    public sealed class MatchContext
    {
        internal MatchContext(
            PollLoop loop, MatchConnector connector, string matchId, GameShape shape, MatchOptions options)
        {
            Loop = loop;
            Connector = connector;
            MatchId = matchId;
            Shape = shape;
            Options = options;
        }

        internal PollLoop Loop { get; }

        internal MatchConnector Connector { get; }

        internal string MatchId { get; }

        internal GameShape Shape { get; }

        internal MatchOptions Options { get; }

        internal MatchViews Views { get; } = new MatchViews();

        internal MatchStats Stats { get; } = new MatchStats();
    }
}
