using System;
using System.Collections.Generic;
using System.Globalization;
using System.Text;

namespace Tickwright.Transport
{
    /// <summary>The status and the headers of an HTTP/1 response.</summary>
    internal sealed class HttpHead
    {
        private const int MaxBytes = 32 << 10;

        private static readonly byte[] Version = Encoding.ASCII.GetBytes("HTTP/1.");
        private static readonly byte[] BlankLine = Encoding.ASCII.GetBytes("\r\n\r\n");

        private readonly Dictionary<string, string> _headers =
            new Dictionary<string, string>(StringComparer.OrdinalIgnoreCase);

        private HttpHead(string[] lines)
        {
            string[] words = lines[0].Split(' ');
            Status = (words.Length > 1 ? ParseNumber(words[1]) : null) ?? throw NotHttp();
            for (int i = 1; i < lines.Length; i++)
            {
                string[] parts = lines[i].Split(':', 2);
                if (parts.Length == 2)
                {
                    _headers[parts[0]] = parts[1].Trim();
                }
            }
        }

        public int Status { get; }

        public TimeSpan RetryAfter => TimeSpan.FromSeconds(ParseNumber(this["Retry-After"]) ?? 0);

        public int? ContentLength => ParseNumber(this["Content-Length"]);

        /// <summary>A header's value, or an empty string.</summary>
        public string this[string name] => _headers.TryGetValue(name, out string? value) ? value : "";

        /// <summary>Takes a head from the front of the queue, or returns null if it is not whole yet.</summary>
        /// <exception cref="DisconnectedException">The bytes are not a response, or its head is too long.</exception>
        public static HttpHead? TryRead(ByteQueue received)
        {
            ReadOnlySpan<byte> bytes = received.Span;
            if (!bytes.StartsWith(Version.AsSpan(0, Math.Min(bytes.Length, Version.Length))))
            {
                throw NotHttp();
            }
            int end = bytes.IndexOf(BlankLine);
            if (end < 0)
            {
                return bytes.Length <= MaxBytes ? null : throw NotHttp();
            }
            received.Discard(end + BlankLine.Length);
            return new HttpHead(Encoding.ASCII.GetString(bytes.Slice(0, end)).Split("\r\n"));
        }

        private static int? ParseNumber(string text) =>
            int.TryParse(text, NumberStyles.None, CultureInfo.InvariantCulture, out int number) ? number : (int?)null;

        private static DisconnectedException NotHttp() =>
            new DisconnectedException("it does not speak HTTP or WebSocket");
    }
}
