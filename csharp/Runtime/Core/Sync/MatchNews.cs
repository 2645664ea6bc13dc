using System;

namespace Tickwright.Sync
{
    /// <summary>What has happened in a match since the game was last told.</summary>
    [Flags]
    internal enum MatchNews
    {
        None = 0,
        State = 1,
        Pace = 2,
        Upgrade = 4,
    }
}
