namespace Tickwright.Sync
{
    /// <summary>One table of one view. It finds the table by name, so it outlasts an upgrade.</summary>
    internal sealed class RowSource
    {
        private readonly View _view;
        private MatchRules? _rules;
        private int _position = -1;

        public RowSource(View view, string name)
        {
            _view = view;
            Name = name;
        }

        public string Name { get; }

        public MatchRules Rules => _view.Current!.Rules;

        /// <summary>The table's rows, or null if the view has no state or its rules have no such table.</summary>
        public RowBuffer? Current
        {
            get
            {
                if (_view.Current is not Snapshot snapshot)
                {
                    return null;
                }
                if (snapshot.Rules != _rules)
                {
                    _rules = snapshot.Rules;
                    _position = _rules.Tables.IndexOf(Name);
                }
                return _position < 0 ? null : snapshot.Tables[_position];
            }
        }

        /// <summary>The rows of the frame before, if the view keeps those.</summary>
        public RowBuffer? Previous => _view.Previous?.Find(Name);
    }
}
