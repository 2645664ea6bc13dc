using System;

namespace Tickwright.Transport
{
    /// <summary>The usual transports, on the system's sockets: tcp, tls, ws, wss and kcp.</summary>
    public sealed class SocketTransports : ITransportFactory
    {
        private readonly CertificateTrust _trust;

        /// <summary>Makes the transports.</summary>
        /// <param name="trustedCertificates">
        /// Certificates in PEM form, to trust in place of the system's authorities. Give the root of your
        /// own authority, or a server's own certificate. The host's name and the dates are still checked.
        /// </param>
        /// <exception cref="TickwrightException">InvalidArgument, if the text holds no certificate.</exception>
        public SocketTransports(string? trustedCertificates = null) =>
            _trust = new CertificateTrust(trustedCertificates);

        /// <inheritdoc/>
        public bool Supports(Endpoint endpoint) => true;

        /// <inheritdoc/>
        public ITransport Open(Endpoint endpoint) => endpoint?.Kind switch
        {
            null => throw new ArgumentNullException(nameof(endpoint)),
            TransportKind.Kcp => new KcpTransport(endpoint),
            TransportKind.WebSocket => new WebSocketTransport(endpoint, () => OpenStream(endpoint)),
            _ => OpenStream(endpoint),
        };

        private ITransport OpenStream(Endpoint endpoint)
        {
            var socket = new TcpTransport(endpoint);
            return endpoint.IsEncrypted ? new TlsTransport(socket, endpoint.Host, _trust) : socket;
        }
    }
}
