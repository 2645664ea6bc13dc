using System;
using System.Collections.Generic;
using System.Linq;
using System.Net;
using System.Net.Sockets;
using System.Threading.Tasks;

namespace Tickwright.Transport
{
    /// <summary>
    /// A non-blocking TCP socket. A name's addresses are tried 250 ms apart, IPv6 and IPv4 in turn, and
    /// the first to answer is kept. So a network with a broken IPv6 route costs little.
    /// </summary>
    internal sealed class TcpTransport : ITransport
    {
        private const double NextAddressAfterMs = 250;
        private const int MaxAddresses = 8;

        private readonly int _port;
        private readonly Task<IPAddress[]> _lookup;
        private readonly List<(Socket Socket, Task Connecting)> _attempts = new List<(Socket, Task)>();
        private readonly ByteQueue _unsent = new ByteQueue(ByteQueue.MaxUnsentBytes);
        private Queue<IPAddress>? _untried;
        private double _nextAttemptAtMs;
        private Exception? _lastFailure;
        private Socket? _socket;

        public TcpTransport(Endpoint endpoint)
        {
            _port = endpoint.Port;
            _lookup = Sockets.Resolve(endpoint.Host);
        }

        public bool IsOpen => _socket != null;

        public void Update(double nowMs)
        {
            if (IsOpen)
            {
                Flush();
            }
            else if (_lookup.IsCompleted)
            {
                Connect(nowMs);
            }
        }

        public void Send(ArraySegment<byte> bytes)
        {
            _unsent.Write(bytes);
            Flush();
        }

        public int Receive(ArraySegment<byte> buffer)
        {
            int count =
                _socket!.Receive(buffer.Array, buffer.Offset, buffer.Count, SocketFlags.None, out SocketError error);
            if (error == SocketError.WouldBlock)
            {
                return 0;
            }
            if (error != SocketError.Success)
            {
                throw Sockets.Lost(error);
            }
            return count > 0 ? count : throw new DisconnectedException("the server closed the connection");
        }

        public void Dispose()
        {
            AbandonAttempts();
            _socket?.Dispose();
        }

        private static IEnumerable<IPAddress> AlternateFamilies(IPAddress[] addresses) => addresses
            .GroupBy(address => address.AddressFamily)
            .SelectMany(family => family.Select((address, place) => (address, place)))
            .OrderBy(each => each.place)
            .Select(each => each.address);

        private void Connect(double nowMs)
        {
            _untried ??= new Queue<IPAddress>(AlternateFamilies(Sockets.AddressesOf(_lookup)).Take(MaxAddresses));
            while (_untried.Count > 0 && (_attempts.Count == 0 || nowMs >= _nextAttemptAtMs))
            {
                BeginAttempt(_untried.Dequeue());
                _nextAttemptAtMs = nowMs + NextAddressAfterMs;
            }
            for (int i = _attempts.Count - 1; i >= 0; i--)
            {
                (Socket socket, Task connecting) = _attempts[i];
                if (!connecting.IsCompleted)
                {
                    continue;
                }
                _attempts.RemoveAt(i);
                if (connecting.IsCompletedSuccessfully)
                {
                    AbandonAttempts();
                    socket.Blocking = false;
                    _socket = socket;
                    return;
                }
                _lastFailure = connecting.Exception?.GetBaseException();
                socket.Dispose();
            }
            if (_attempts.Count == 0 && _untried.Count == 0)
            {
                throw new DisconnectedException(_lastFailure?.Message ?? "no address answered", _lastFailure);
            }
        }

        private void BeginAttempt(IPAddress address)
        {
            Socket? socket = null;
            try
            {
                socket = new Socket(address.AddressFamily, SocketType.Stream, ProtocolType.Tcp);
                socket.NoDelay = true;
                _attempts.Add((socket, Sockets.Observed(socket.ConnectAsync(new IPEndPoint(address, _port)))));
            }
            catch (SocketException error)
            {
                _lastFailure = error;
                socket?.Dispose();
            }
        }

        private void AbandonAttempts()
        {
            foreach ((Socket socket, _) in _attempts)
            {
                socket.Dispose();
            }
            _attempts.Clear();
        }

        private void Flush()
        {
            while (_unsent.Count > 0)
            {
                ArraySegment<byte> bytes = _unsent.Segment;
                int count =
                    _socket!.Send(bytes.Array, bytes.Offset, bytes.Count, SocketFlags.None, out SocketError error);
                // Mono can report that it would block after it has sent a part.
                _unsent.Discard(Math.Max(count, 0));
                if (error == SocketError.WouldBlock)
                {
                    return;
                }
                if (error != SocketError.Success)
                {
                    throw Sockets.Lost(error);
                }
            }
        }
    }
}
