using System.Collections.Generic;
using Tickwright.Wire;

namespace Tickwright.Gateway
{
    /// <summary>Rebuilds a room's whole state from the changes that the server pushes.</summary>
    internal static class RoomChanges
    {
        /// <summary>A new state with the change made, or null if the change does not follow from this state.</summary>
        public static RoomState? Apply(RoomState state, RoomChange change)
        {
            if (change.Code != state.Code || change.BaseRevision != state.Revision)
            {
                return null;
            }
            RoomState next = state.WithFields(change.Fields, change.Values ?? new RoomState());
            next.Revision = change.Revision;

            var left = new HashSet<uint>(change.Left);
            var changed = new Dictionary<uint, Member>();
            foreach (Member member in change.Changed)
            {
                changed[member.Seat] = member;
            }
            foreach (Member member in state.Members)
            {
                if (left.Contains(member.Seat))
                {
                    continue;
                }
                if (changed.TryGetValue(member.Seat, out Member? replacement))
                {
                    replacement.UserId = member.UserId;
                    replacement.Name = member.Name;
                }
                next.Members.Add(replacement ?? member);
            }
            next.Members.AddRange(change.Joined.AsSpan());
            return next;
        }
    }
}
