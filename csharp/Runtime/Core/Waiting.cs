using System;

namespace Tickwright
{
    /// <summary>Why a client is not connected and logged in yet, for a game to show.</summary>
    public sealed class Waiting
    {
        internal Waiting(string reason, TimeSpan time, bool isServerBusy, int ahead)
        {
            Reason = reason;
            Time = time;
            IsServerBusy = isServerBusy;
            Ahead = ahead;
        }

        /// <summary>The cause, in words for people.</summary>
        public string Reason { get; }

        /// <summary>The time until the next try or, in the server's queue, about how long until your turn.</summary>
        public TimeSpan Time { get; }

        /// <summary>Whether the server has said that it is busy. Otherwise it cannot be reached.</summary>
        public bool IsServerBusy { get; }

        /// <summary>About how many logins are ahead of yours in the server's queue.</summary>
        public int Ahead { get; }
    }
}
