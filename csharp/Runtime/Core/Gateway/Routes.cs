using System;
using System.Linq;
using System.Text;
using System.Threading;
using Tickwright.Transport;

namespace Tickwright.Gateway
{
    /// <summary>
    /// Calls the HTTP routes that a studio has added to its server. It uses the client's own transports, so
    /// it trusts the same certificates and needs no thread. Each call has a connection of its own.
    /// </summary>
    internal sealed class Routes
    {
        private const double TimeoutMs = 60_000;
        private const int MaxBodyBytes = 1 << 20;
        private const int MaxQuotedChars = 200;

        private readonly GatewayLink _link;
        private readonly Endpoint? _page;

        public Routes(GatewayLink link, string? httpUrl)
        {
            _link = link;
            _page = link.Endpoint.Kind == TransportKind.WebSocket ? link.Endpoint : null;
            if (httpUrl == null)
            {
                return;
            }
            if (!Uri.TryCreate(httpUrl, UriKind.Absolute, out Uri? uri) || uri.Scheme is not ("http" or "https"))
            {
                throw Invalid("HttpUrl: it should start with https:// or http://");
            }
            bool isEncrypted = uri.Scheme == "https";
            if (link.Endpoint.IsEncrypted && !isEncrypted)
            {
                throw Invalid("HttpUrl: the client's address is encrypted, so this must start with https://");
            }
            _page = Endpoint.Parse($"{(isEncrypted ? "wss" : "ws")}://{uri.Host}:{uri.Port}{uri.AbsolutePath}");
        }

        public async Operation<string> Call(string method, string path, string? json, CancellationToken cancellation)
        {
            if (_page == null)
            {
                throw Invalid("set ClientOptions.HttpUrl to the address of the server's page");
            }
            CheckRequest(method, path, json);

            // The path is only ever appended, so that it cannot take the token to another host.
            string target = $"{_page.Path.TrimEnd('/')}/{Escaped(path.TrimStart('/'))}";
            var sender = _link.Transports as IHttpSender;
            byte[]? unsent = sender == null ? Request(_page, method, target, json) : null;
            string url = $"{(_page.IsEncrypted ? "https" : "http")}://{_page.HostHeader}{target}";
            using ITransport stream = sender?.SendRequest(method, url, _link.Token, json ?? "") ?? OpenTcp(_page);

            var response = new HttpResponse(expectsBody: method != "HEAD");
            double deadlineMs = _link.Loop.RunningMs + TimeoutMs;
            bool Exchange()
            {
                if (_link.Loop.RunningMs > deadlineMs)
                {
                    throw new TickwrightException(ErrorCode.TimedOut, $"{path} did not answer");
                }
                stream.Update(_link.Loop.NowMs);
                if (!stream.IsOpen)
                {
                    return false;
                }
                if (unsent != null)
                {
                    stream.Send(unsent);
                }
                unsent = null;
                return response.ReceiveFrom(stream);
            }
            await _link.Loop.Until(Exchange, cancellation);
            return response.Head!.Status is >= 200 and < 300
                ? response.Text
                : throw Refusal(path, response.Head, response.Text);
        }

        private static TickwrightException Invalid(string why) =>
            new TickwrightException(ErrorCode.InvalidArgument, why);

        private static void CheckRequest(string method, string path, string? json)
        {
            if (path == null)
            {
                throw new ArgumentNullException(nameof(path));
            }
            if (method.Length == 0 || method.Any(letter => letter is < 'A' or > 'Z'))
            {
                throw Invalid("method: it should be capital letters, such as PUT");
            }
            if (Encoding.UTF8.GetByteCount(json ?? "") > MaxBodyBytes)
            {
                throw new TickwrightException(ErrorCode.TooLarge, $"json: it is over {MaxBodyBytes} bytes");
            }
        }

        /// <summary>Percent-encodes whatever may not be in a request's line, and leaves the rest as it is.</summary>
        private static string Escaped(string path) => string.Concat(
            Encoding.UTF8.GetBytes(path).Select(each => each is > 0x20 and < 0x7F ? $"{(char)each}" : $"%{each:X2}"));

        private static TickwrightException Refusal(string path, HttpHead head, string text)
        {
            ContentValue answer = JsonIn(text);
            string name = answer["code"].Text.Replace("_", "", StringComparison.Ordinal);
            if (!Enum.TryParse(name, ignoreCase: true, out ErrorCode code))
            {
                code = CodeOf(head.Status);
            }
            string words = answer["error"].Kind == ContentKind.Text
                ? answer["error"].Text
                : $"{path}: HTTP status {head.Status}: {text.Substring(0, Math.Min(text.Length, MaxQuotedChars))}";
            return new TickwrightException(code, words, head.RetryAfter);
        }

        /// <summary>A route refuses with a code and words in JSON, but a proxy may answer with anything.</summary>
        private static ContentValue JsonIn(string text)
        {
            try
            {
                return ContentValue.Parse(text);
            }
            catch (ProtocolException)
            {
                return ContentValue.Parse("{}");
            }
        }

        /// <summary>The code of an answer that names none.</summary>
        private static ErrorCode CodeOf(int status) => status switch
        {
            400 => ErrorCode.InvalidArgument,
            401 => ErrorCode.BadToken,
            403 => ErrorCode.NotAllowed,
            404 or 405 => ErrorCode.NotFound,
            413 => ErrorCode.TooLarge,
            429 => ErrorCode.RateLimited,
            502 or 503 => ErrorCode.Unavailable,
            504 => ErrorCode.TimedOut,
            _ => ErrorCode.Internal,
        };

        private ITransport OpenTcp(Endpoint page)
        {
            var server = new Endpoint(TransportKind.Tcp, page.IsEncrypted, page.Host, page.Port, "");
            const string Why = "ClientOptions.Transports has no TCP, and is not an IHttpSender";
            return _link.Transports.Supports(server)
                ? _link.Transports.Open(server)
                : throw new TickwrightException(ErrorCode.NotAllowed, Why);
        }

        private byte[] Request(Endpoint page, string method, string target, string? json)
        {
            byte[] body = Encoding.UTF8.GetBytes(json ?? "");
            string head = $"{method} {target} HTTP/1.1\r\n"
                + $"Host: {page.HostHeader}\r\nConnection: close\r\nContent-Length: {body.Length}\r\n"
                + (json == null ? "" : "Content-Type: application/json\r\n")
                + (_link.HasLoggedIn ? $"Authorization: Bearer {Escaped(_link.Token)}\r\n" : "");
            return Encoding.ASCII.GetBytes(head + "\r\n").Concat(body).ToArray();
        }
    }
}
