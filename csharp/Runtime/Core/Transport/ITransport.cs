using System;

namespace Tickwright.Transport
{
    /// <summary>
    /// A reliable stream of bytes to a server. No member may block. When the stream fails or ends, a
    /// member throws a <see cref="TickwrightException"/>, usually a <see cref="DisconnectedException"/>.
    /// </summary>
    public interface ITransport : IDisposable
    {
        /// <summary>Whether it has finished connecting. Send and Receive are not called until then.</summary>
        bool IsOpen { get; }

        /// <summary>Goes on connecting, and sends what is waiting. It is called before and after receiving.</summary>
        /// <param name="nowMs">A monotonic time, in milliseconds.</param>
        void Update(double nowMs);

        /// <summary>Sends these bytes, or queues a copy of them.</summary>
        void Send(ArraySegment<byte> bytes);

        /// <summary>
        /// Copies received bytes into the buffer, and returns their number, which is 0 if there are none
        /// yet. It reports the end of the stream only after all the bytes that came before it.
        /// </summary>
        int Receive(ArraySegment<byte> buffer);
    }

    /// <summary>Opens transports. Supply one where the platform has no sockets, as in a browser.</summary>
    public interface ITransportFactory
    {
        /// <summary>Whether it can connect to this kind of address.</summary>
        bool Supports(Endpoint endpoint);

        /// <summary>Begins to connect, and returns at once.</summary>
        ITransport Open(Endpoint endpoint);
    }

    /// <summary>
    /// Makes the requests of <see cref="Client.Fetch"/> where there is no TCP, as in a browser. Implement it on
    /// the same class as <see cref="ITransportFactory"/>.
    /// </summary>
    public interface IHttpSender
    {
        /// <summary>
        /// Begins a request, and returns at once. The transport receives the response as HTTP/1.1 would carry it.
        /// </summary>
        /// <param name="method">The method, such as GET.</param>
        /// <param name="url">An address that starts with http:// or https://.</param>
        /// <param name="token">The bearer token, or an empty string.</param>
        /// <param name="json">The body, or an empty string.</param>
        ITransport SendRequest(string method, string url, string token, string json);
    }
}
