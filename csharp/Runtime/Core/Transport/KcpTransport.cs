using System;
using System.Linq;
using System.Net;
using System.Net.Sockets;
using System.Security.Cryptography;
using System.Threading.Tasks;

namespace Tickwright.Transport
{
    /// <summary>A KCP session on a non-blocking UDP socket.</summary>
    internal sealed class KcpTransport : ITransport
    {
        private const int MaxDatagramsPerUpdate = 512;
        private const int SocketBufferBytes = 512 << 10;

        private readonly int _port;
        private readonly Task<IPAddress[]> _lookup;
        private readonly KcpSession _session;

        // One byte larger than a datagram may be, so that one which is too long shows as such.
        private readonly byte[] _datagram = new byte[KcpSession.MaxReceivedDatagram + 1];
        private Socket? _socket;
        private uint _nowMs;

        /// <summary>It is thrown once everything that came before it has been read.</summary>
        private DisconnectedException? _failure;

        public KcpTransport(Endpoint endpoint)
        {
            _port = endpoint.Port;
            _lookup = Sockets.Resolve(endpoint.Host);
            byte[] conversation = new byte[4];
            using (var random = RandomNumberGenerator.Create())
            {
                random.GetBytes(conversation);
            }
            _session = new KcpSession(BitConverter.ToUInt32(conversation, 0), SendDatagram);
        }

        public bool IsOpen => _socket != null;

        public void Update(double nowMs)
        {
            _nowMs = (uint)(long)nowMs;
            if (!_lookup.IsCompleted)
            {
                return;
            }
            _socket ??= Connect(Sockets.AddressesOf(_lookup));
            // First, so that a segment whose acknowledgement is waiting in the socket is not sent again.
            ReceiveDatagrams(_socket);
            _session.Update(_nowMs);
        }

        public void Send(ArraySegment<byte> bytes) => _session.Write(bytes, _nowMs);

        public int Receive(ArraySegment<byte> buffer)
        {
            int count = _session.Read(buffer);
            return count == 0 && _failure != null ? throw _failure : count;
        }

        public void Dispose() => _socket?.Dispose();

        /// <summary>
        /// UDP cannot tell which address answers, so it takes the first that has a route, IPv4 if it can.
        /// </summary>
        private Socket Connect(IPAddress[] addresses)
        {
            SocketError failure = SocketError.HostUnreachable;
            foreach (IPAddress address in addresses.OrderBy(each => each.AddressFamily != AddressFamily.InterNetwork))
            {
                Socket? socket = null;
                try
                {
                    socket = new Socket(address.AddressFamily, SocketType.Dgram, ProtocolType.Udp);
                    socket.ReceiveBufferSize = SocketBufferBytes;
                    socket.Connect(new IPEndPoint(address, _port));
                    socket.Blocking = false;
                    return socket;
                }
                catch (SocketException error)
                {
                    failure = error.SocketErrorCode;
                    socket?.Dispose();
                }
            }
            throw Sockets.Lost(failure);
        }

        private void ReceiveDatagrams(Socket socket)
        {
            for (int i = 0; i < MaxDatagramsPerUpdate && _session.CanTakeDatagram; i++)
            {
                int size = socket.Receive(_datagram, 0, _datagram.Length, SocketFlags.None, out SocketError error);
                if (error == SocketError.WouldBlock)
                {
                    break;
                }
                if (error == SocketError.Success)
                {
                    _session.Receive(_datagram.AsSpan(0, size), _nowMs);
                }
                else if (error != SocketError.MessageSize)
                {
                    _failure ??= Sockets.Lost(error);
                }
            }
            if (_session.WasReset)
            {
                _failure ??= new DisconnectedException("the server no longer knows this session");
            }
        }

        private void SendDatagram(ArraySegment<byte> datagram)
        {
            _socket!.Send(datagram.Array, datagram.Offset, datagram.Count, SocketFlags.None, out SocketError error);
            // A datagram for which there is no room counts as lost, and is sent again.
            if (error is SocketError.Success or SocketError.WouldBlock or SocketError.NoBufferSpaceAvailable)
            {
                return;
            }
            _failure ??= Sockets.Lost(error);
        }
    }
}
