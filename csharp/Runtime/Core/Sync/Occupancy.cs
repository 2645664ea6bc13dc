using System.Collections.Generic;
using Tickwright.Wire;

namespace Tickwright.Sync
{
    /// <summary>Who has had each seat, and from which tick.</summary>
    internal sealed class Occupancy
    {
        private const int MaxSeats = 4096;
        private const int MaxOccupantsPerSeat = 256;

        // Oldest first.
        private readonly Dictionary<uint, List<Occupant>> _bySeat = new Dictionary<uint, List<Occupant>>();

        public void AddAll(MatchJoined joined)
        {
            foreach (Occupant occupant in joined.Occupants)
            {
                Add(occupant);
            }
            if (joined.Occupants.Count > 0)
            {
                return;
            }

            // An older server says only who sits where now.
            foreach (Member member in joined.Members)
            {
                Add(new Occupant { Member = member });
            }
        }

        /// <summary>Adds an occupant, in place of any from the same tick on, which a reconnection repeats.</summary>
        /// <exception cref="ProtocolException">It names nobody, or no possible seat.</exception>
        public void Add(Occupant occupant)
        {
            if (occupant.Member is not { Seat: < MaxSeats })
            {
                throw new ProtocolException("an occupant has no seat");
            }
            if (!_bySeat.TryGetValue(occupant.Member.Seat, out List<Occupant>? known))
            {
                known = new List<Occupant>();
                _bySeat[occupant.Member.Seat] = known;
            }
            known.RemoveAll(each => each.SinceTick >= occupant.SinceTick);
            if (known.Count == MaxOccupantsPerSeat)
            {
                known.RemoveAt(0);
            }
            known.Add(occupant);
        }

        public Member? At(long seat, double tick)
        {
            if (seat is < 0 or >= MaxSeats || !_bySeat.TryGetValue((uint)seat, out List<Occupant>? known))
            {
                return null;
            }
            for (int i = known.Count - 1; i >= 0; i--)
            {
                if (known[i].SinceTick <= tick)
                {
                    return known[i].Member;
                }
            }
            return null;
        }
    }
}
