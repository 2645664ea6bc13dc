namespace Tickwright.Sync
{
    /// <summary>
    /// A place that holds a snapshot. Rows refer to the view, so they follow it from one snapshot to the next.
    /// </summary>
    internal sealed class View
    {
        /// <summary>It is null until the match has a state.</summary>
        public Snapshot? Current { get; set; }

        /// <summary>Where to read a row that <see cref="Current"/> no longer has.</summary>
        public Snapshot? Previous { get; set; }

        /// <summary>
        /// The present snapshot, for the caller to overwrite. It is made anew if it was for other rules.
        /// </summary>
        public Snapshot Overwrite(MatchRules rules)
        {
            if (Current?.Rules != rules)
            {
                Current = new Snapshot(rules);
            }
            return Current;
        }
    }

    /// <summary>The views that a game reads its rows from.</summary>
    internal sealed class MatchViews
    {
        /// <summary>What to draw in this frame.</summary>
        public View Drawn { get; } = new View();

        /// <summary>What was drawn in the last frame.</summary>
        public View Before { get; } = new View();

        /// <summary>The newest state, with the player's rows predicted.</summary>
        public View Latest { get; } = new View();

        /// <summary>The recent tick that the game last asked for.</summary>
        public View Past { get; } = new View();

        /// <summary>Makes this frame the last, and returns the snapshot to fill for the new one.</summary>
        public Snapshot BeginFrame(MatchRules rules)
        {
            (Drawn.Current, Drawn.Previous) = (Drawn.Previous, Drawn.Current);
            Before.Current = Drawn.Previous;
            return Drawn.Overwrite(rules);
        }
    }
}
