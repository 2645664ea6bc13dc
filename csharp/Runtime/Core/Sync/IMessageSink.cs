using Tickwright.Wire;

namespace Tickwright.Sync
{
    /// <summary>Where a match's messages go. Those sent while it has no connection are dropped.</summary>
    internal interface IMessageSink
    {
        bool IsConnected { get; }

        double RoundTripMs { get; }

        void Send(WireMessage message);

        /// <summary>Sends a tick's input, with which a ping may travel.</summary>
        void SendInput(WireMessage input);
    }
}
