namespace Tickwright.Sync
{
    /// <summary>Every table at one tick. It is overwritten and used again, and belongs to one set of rules.</summary>
    internal sealed class Snapshot
    {
        public Snapshot(MatchRules rules)
        {
            Rules = rules;
            Tables = new RowBuffer[rules.Tables.Count];
            for (int table = 0; table < Tables.Length; table++)
            {
                Tables[table] = new RowBuffer(rules.Tables[table]);
            }
        }

        public MatchRules Rules { get; }

        public RowBuffer[] Tables { get; }

        public long Tick { get; set; } = -1;

        public RowBuffer? Find(string table)
        {
            int position = Rules.Tables.IndexOf(table);
            return position < 0 ? null : Tables[position];
        }

        public void CopyFrom(Snapshot other)
        {
            Tick = other.Tick;
            for (int table = 0; table < Tables.Length; table++)
            {
                Tables[table].CopyFrom(other.Tables[table]);
            }
        }
    }
}
