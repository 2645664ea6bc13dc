#if UNITY_WEBGL && !UNITY_EDITOR
using System;
using System.Runtime.InteropServices;

namespace Tickwright.Transport
{
    /// <summary>A WebGL build has no sockets, so this uses the browser's WebSocket and fetch.</summary>
    internal sealed class WebGLTransportFactory : ITransportFactory, IHttpSender
    {
        public bool Supports(Endpoint endpoint) => endpoint.Kind == TransportKind.WebSocket;

        public ITransport Open(Endpoint endpoint) => new WebGLTransport(
            TickwrightSocketOpen(endpoint.ToString()),
            "the server is down, or allowed_origins lacks this page's origin");

        public ITransport SendRequest(string method, string url, string token, string json) => new WebGLTransport(
            TickwrightSocketFetch(method, url, token, json),
            "the server is down, or the route redirects or lacks CORS headers for this page's origin");

        [DllImport("__Internal")]
        private static extern int TickwrightSocketOpen(string url);

        [DllImport("__Internal")]
        private static extern int TickwrightSocketFetch(string method, string url, string token, string json);
    }

    /// <summary>One WebSocket, or one HTTP response, of TickwrightSocket.jslib.</summary>
    internal sealed class WebGLTransport : ITransport
    {
        private readonly int _id;

        // A browser does not tell a page why it could not connect.
        private readonly string _likelyFaults;

        public WebGLTransport(int id, string likelyFaults)
        {
            _id = id;
            _likelyFaults = likelyFaults;
        }

        private enum SocketState
        {
            Connecting = 0,
            Open = 1,
            Closed = 2,
            Forbidden = 3,
        }

        public bool IsOpen { get; private set; }

        private SocketState State => (SocketState)TickwrightSocketState(_id);

        public void Update(double nowMs)
        {
            IsOpen = IsOpen || State switch
            {
                SocketState.Connecting => false,
                SocketState.Open => true,
                SocketState.Forbidden => throw new TickwrightException(
                    ErrorCode.NotAllowed, "the browser forbids this address; a page on https can use only wss://"),
                _ => throw new DisconnectedException(_likelyFaults),
            };
        }

        public void Send(ArraySegment<byte> bytes) => TickwrightSocketSend(_id, bytes.Array!, bytes.Offset, bytes.Count);

        public int Receive(ArraySegment<byte> buffer)
        {
            int count = TickwrightSocketReceive(_id, buffer.Array!, buffer.Offset, buffer.Count);
            if (count == 0 && State != SocketState.Open)
            {
                throw new DisconnectedException("the connection was lost");
            }
            return count;
        }

        public void Dispose() => TickwrightSocketClose(_id);

        [DllImport("__Internal")]
        private static extern int TickwrightSocketState(int id);

        [DllImport("__Internal")]
        private static extern void TickwrightSocketSend(int id, byte[] bytes, int offset, int count);

        [DllImport("__Internal")]
        private static extern int TickwrightSocketReceive(int id, byte[] buffer, int offset, int capacity);

        [DllImport("__Internal")]
        private static extern void TickwrightSocketClose(int id);
    }
}
#endif
