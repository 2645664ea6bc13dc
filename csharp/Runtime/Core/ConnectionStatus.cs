namespace Tickwright
{
    /// <summary>Where a client stands with its gateway, or a match with its worker.</summary>
    public enum ConnectionStatus
    {
        /// <summary>It has not been connected yet.</summary>
        Connecting,

        /// <summary>It is connected.</summary>
        Connected,

        /// <summary>The connection dropped, and it is coming back by itself.</summary>
        Reconnecting,

        /// <summary>It was closed, or gave up. This is final.</summary>
        Closed,
    }
}
