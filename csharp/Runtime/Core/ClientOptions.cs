using System;
using Tickwright.Transport;

namespace Tickwright
{
    /// <summary>Keeps a few short secrets between runs of the game, such as the device's id.</summary>
    public interface ILoginStore
    {
        /// <summary>The value that was saved under this key. It is null or empty if there is none.</summary>
        string? Load(string key);

        /// <summary>Saves a value so that it outlasts the process. An empty value forgets the key.</summary>
        void Save(string key, string value);
    }

    /// <summary>How a <see cref="Client"/> connects. The client reads these once, when it is made.</summary>
    public sealed class ClientOptions
    {
        /// <summary>
        /// Opens the connections. The default is <see cref="SocketTransports"/> with the system's authorities.
        /// </summary>
        public ITransportFactory? Transports { get; set; }

        /// <summary>Keeps the device's id and the last token. Without it, nothing is kept between runs.</summary>
        public ILoginStore? Store { get; set; }

        /// <summary>Lets passwords and other credentials travel unencrypted to a host other than loopback.</summary>
        public bool IsNetworkTrusted { get; set; }

        /// <summary>
        /// Makes connecting and the first login wait, rather than fail, while the server answers "later".
        /// </summary>
        public bool WaitIfBusy { get; set; }

        /// <summary>
        /// The address of the server's page, such as <c>https://play.example.com</c>, for
        /// <see cref="Client.Fetch"/>. A client that connects by WebSocket does not need it.
        /// </summary>
        public string? HttpUrl { get; set; }

        /// <summary>Gives a monotonic time in milliseconds, in place of the system's. It is for tests.</summary>
        public Func<double>? Clock { get; set; }
    }
}
