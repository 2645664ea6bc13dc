using System;
using System.Globalization;
using System.Net;
using System.Text.RegularExpressions;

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

        // System.Uri is not used, because runtimes disagree about ports and about schemes that they do not know.
        private const string UrlPattern = @"^(?<scheme>\w+)://((?<name>[A-Za-z0-9_.-]{1,254})|\[(?<ipv6>[\w:.%]+)\])"
            + @"(:(?<port>[0-9]{1,5}))?(?<path>/[!-~]*)?$";

        internal Endpoint(TransportKind kind, bool isEncrypted, string host, int port, string path)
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

        /// <summary>The host and the port as HTTP names them, which leaves out the usual port.</summary>
        internal string HostHeader => Port == (IsEncrypted ? 443 : 80) ? BracketedHost : $"{BracketedHost}:{Port}";

        internal bool IsLoopback =>
            Host == "localhost" || (IPAddress.TryParse(Host, out IPAddress? address) && IPAddress.IsLoopback(address));

        private string BracketedHost => Host.Contains(':', StringComparison.Ordinal) ? $"[{Host}]" : Host;

        /// <summary>Reads <c>scheme://host:port</c>, where the scheme is tls, wss, tcp, ws or kcp.</summary>
        /// <exception cref="TickwrightException">InvalidArgument, if it is not such an address.</exception>
        public static Endpoint Parse(string url)
        {
            if (TryParse(url) is Endpoint endpoint)
            {
                return endpoint;
            }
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
            return $"{scheme}://{BracketedHost}:{Port}{Path}";
        }

        internal static Endpoint? TryParse(string? url)
        {
            GroupCollection parts = Regex.Match(url?.Trim() ?? "", UrlPattern).Groups;
            (TransportKind kind, bool isEncrypted, int port) = parts["scheme"].Value.ToUpperInvariant() switch
            {
                "TCP" => (TransportKind.Tcp, false, DefaultPort),
                "TLS" => (TransportKind.Tcp, true, DefaultPort),
                "KCP" => (TransportKind.Kcp, false, DefaultPort),
                "WS" => (TransportKind.WebSocket, false, DefaultPort + 1),
                "WSS" => (TransportKind.WebSocket, true, 443),
                _ => (default, false, 0),
            };
            if (port == 0)
            {
                return null;
            }
            if (parts["port"].Success)
            {
                port = int.Parse(parts["port"].Value, CultureInfo.InvariantCulture);
            }
            if (port is 0 or > IPEndPoint.MaxPort)
            {
                return null;
            }

            string host = parts["name"].Value.ToLowerInvariant();
            if (parts["ipv6"].Success)
            {
                if (!IPAddress.TryParse(parts["ipv6"].Value, out IPAddress? address))
                {
                    return null;
                }
                host = address.ToString();
            }
            string path = kind == TransportKind.WebSocket && parts["path"].Value != "/" ? parts["path"].Value : "";
            return new Endpoint(kind, isEncrypted, host, port, path);
        }

        internal Endpoint WithHost(string host) => new Endpoint(Kind, IsEncrypted, host, Port, Path);

        internal Endpoint WithPath(string path) => new Endpoint(Kind, IsEncrypted, Host, Port, path);
    }
}
