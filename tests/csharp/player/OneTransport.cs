using System;
using System.Net;
using System.Net.Sockets;
using Tickwright.Transport;

/// <summary>Allows only the gateway's own transport, so that a match cannot pass a test by using another.</summary>
internal sealed class OneTransport : ITransportFactory
{
    private readonly SocketTransports _sockets;
    private readonly Endpoint _gateway;
    private readonly bool _isLossy;

    public OneTransport(SocketTransports sockets, Endpoint gateway, bool isLossy)
    {
        _sockets = sockets;
        _gateway = gateway;
        _isLossy = isLossy;
    }

    public bool Supports(Endpoint endpoint) =>
        endpoint.IsEncrypted == _gateway.IsEncrypted && endpoint.Kind == _gateway.Kind;

    public ITransport Open(Endpoint endpoint) => _isLossy ? new LossyKcp(_sockets, endpoint) : _sockets.Open(endpoint);
}

/// <summary>KCP through a UDP relay on loopback, which loses a tenth of the datagrams in each direction.</summary>
internal sealed class LossyKcp : ITransport
{
    private static readonly Random Chance = new Random(1);

    private readonly Socket _relay = new Socket(AddressFamily.InterNetwork, SocketType.Dgram, ProtocolType.Udp);
    private readonly byte[] _datagram = new byte[2000];
    private readonly IPEndPoint _server;
    private readonly ITransport _kcp;
    private EndPoint? _client;

    public LossyKcp(SocketTransports sockets, Endpoint server)
    {
        _server = new IPEndPoint(IPAddress.Loopback, server.Port);
        _relay.Bind(new IPEndPoint(IPAddress.Loopback, 0));
        _kcp = sockets.Open(Endpoint.Parse($"kcp://{_relay.LocalEndPoint}"));
    }

    public static int Lost { get; private set; }

    public bool IsOpen => _kcp.IsOpen;

    public void Update(double nowMs)
    {
        while (_relay.Available > 0)
        {
            EndPoint sender = new IPEndPoint(IPAddress.Any, 0);
            int size = _relay.ReceiveFrom(_datagram, ref sender);
            _client ??= sender;
            if (Chance.Next(10) == 0)
            {
                Lost++;
            }
            else
            {
                _relay.SendTo(_datagram, size, SocketFlags.None, sender.Equals(_server) ? _client : _server);
            }
        }
        _kcp.Update(nowMs);
    }

    public void Send(ArraySegment<byte> bytes) => _kcp.Send(bytes);

    public int Receive(ArraySegment<byte> buffer) => _kcp.Receive(buffer);

    public void Dispose()
    {
        _kcp.Dispose();
        _relay.Dispose();
    }
}
