using System;
using System.Net;

namespace Tickwright.Transport
{
    /// <summary>The protocol that carries a connection.</summary>
    public enum TransportKind
    {
        /// <summary><c>tcp://</c>, or <c>tls://</c> when encrypted.</summary>
        Tcp,

        /// <summary><c>ws://</c>, or <c>wss://</c> when encrypted.</summary>
        WebSocket,

        /// <summary><c>kcp://</c>, over UDP. This SDK cannot encrypt it.</summary>
        Kcp,
    }

    /// <summary>Where a server listens.</summary>
    public sealed class Endpoint
    {
        private const int DefaultPort = 50061;

        private Endpoint(TransportKind kind, bool isEncrypted, string host, int port, string path)
        {
            Kind = kind;
            IsEncrypted = isEncrypted;
            Host = host;
            Port = port;
            Path = path;
        }

        /// <summary>The protocol that carries the connection.</summary>
        public TransportKind Kind { get; }

        /// <summary>Whether it is <c>tls://</c> or <c>wss://</c>.</summary>
        public bool IsEncrypted { get; }

        /// <summary>A name or an IP address, without brackets.</summary>
        public string Host { get; }

        /// <summary>The TCP or UDP port.</summary>
        public int Port { get; }

        /// <summary>The path of a WebSocket behind a proxy, or an empty string.</summary>
        public string Path { get; }

        internal string Authority => Host.Contains(':', StringComparison.Ordinal) ? $"[{Host}]:{Port}" : $"{Host}:{Port}";

        internal bool IsLoopback =>
            Host == "localhost" || (IPAddress.TryParse(Host, out IPAddress? address) && IPAddress.IsLoopback(address));

        /// <summary>Reads <c>scheme://host:port</c>, where the scheme is tls, wss, tcp, ws or kcp.</summary>
        /// <exception cref="TickwrightException">InvalidArgument, if it is not such an address.</exception>
        public static Endpoint Parse(string url)
        {
            if (TryParse(url) is Endpoint endpoint) return endpoint;
            string why = $"'{url}' is not of the form scheme://host:port, with one of tls, wss, tcp, ws and kcp";
            if (url?.StartsWith("kcps:", StringComparison.OrdinalIgnoreCase) == true)
            {
                why += "; this SDK has no sealed KCP, so use tls:// on the same port";
            }
            else if (url?.StartsWith("http", StringComparison.OrdinalIgnoreCase) == true)
            {
                why += "; for a page's address, put wss in place of https, or ws in place of http";
            }
            throw new TickwrightException(ErrorCode.InvalidArgument, why);
        }

        /// <summary>The address as a URL.</summary>
        public override string ToString()
        {
            string scheme = Kind switch
            {
                TransportKind.Tcp => IsEncrypted ? "tls" : "tcp",
                TransportKind.WebSocket => IsEncrypted ? "wss" : "ws",
                _ => "kcp",
            };
            return $"{scheme}://{Authority}{Path}";
        }

        internal static Endpoint? TryParse(string? url)
        {
            int schemeEnd = url?.IndexOf("://", StringComparison.Ordinal) ?? -1;
            if (url == null || schemeEnd < 0) return null;
            (TransportKind kind, bool isEncrypted, int usualPort) = url.Substring(0, schemeEnd).Trim().ToUpperInvariant() switch
            {
                "TCP" => (TransportKind.Tcp, false, DefaultPort),
                "TLS" => (TransportKind.Tcp, true, DefaultPort),
                "KCP" => (TransportKind.Kcp, false, DefaultPort),
                "WS" => (TransportKind.WebSocket, false, DefaultPort + 1),
                "WSS" => (TransportKind.WebSocket, true, 443),
                _ => (default, false, 0),
            };
            // Under a scheme that it does not know, Uri assumes no port, whichever runtime this is.
            if (usualPort == 0 || !Uri.TryCreate("any" + url.Substring(schemeEnd), UriKind.Absolute, out Uri? uri)) return null;
            if (uri.Host.Length == 0 || uri.Port == 0 || uri.UserInfo.Length != 0) return null;
            string host = uri.HostNameType == UriHostNameType.IPv6 ? IPAddress.Parse(uri.DnsSafeHost).ToString() : uri.IdnHost;
            string path = kind == TransportKind.WebSocket && uri.AbsolutePath != "/" ? uri.AbsolutePath : "";
            return new Endpoint(kind, isEncrypted, host, uri.Port < 0 ? usualPort : uri.Port, path);
        }

        internal Endpoint WithHost(string host) => new Endpoint(Kind, IsEncrypted, host, Port, Path);

        internal Endpoint WithPath(string path) => new Endpoint(Kind, IsEncrypted, Host, Port, path);
    }
}
