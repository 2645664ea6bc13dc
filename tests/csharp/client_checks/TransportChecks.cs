using System;
using System.Collections.Generic;
using System.Linq;
using System.Security.Cryptography;
using System.Text;
using System.Text.RegularExpressions;
using Tickwright;
using Tickwright.Transport;
using static Check;

/// <summary>KCP, WebSocket and HTTP, in the cases that a real server seldom brings about.</summary>
internal static class TransportChecks
{
    public static void KcpDeliversInOrderThroughLossCopiesAndReordering()
    {
        var random = new Random(1);
        uint nowMs = uint.MaxValue - 500; // The clock wraps round on the way.
        var flying = new List<(uint DueMs, int To, byte[] Bytes)>();
        Action<ArraySegment<byte>> PathTo(int end) => datagram =>
        {
            That(datagram.Count <= 1200, "a datagram fits the path");
            int copies = random.Next(10) switch { < 3 => 0, 9 => 2, _ => 1 };
            for (; copies > 0; copies--)
            {
                flying.Add((nowMs + (uint)random.Next(20, 60), end, datagram.ToArray()));
            }
        };
        KcpSession[] ends = { new KcpSession(7, PathTo(1)), new KcpSession(7, PathTo(0)) };
        byte[] sent = new byte[600_000];
        random.NextBytes(sent);
        byte[] received = new byte[sent.Length + 1];
        int written = 0;
        int read = 0;
        for (int step = 0; step < 6000 && read < sent.Length; step++, nowMs += 5)
        {
            int count = Math.Min(step == 100 ? 400_000 : random.Next(300), sent.Length - written);
            ends[0].Write(sent.AsSpan(written, count), nowMs);
            written += count;
            var due = flying.Where(each => (int)(nowMs - each.DueMs) >= 0).ToList();
            flying.RemoveAll(each => (int)(nowMs - each.DueMs) >= 0);
            foreach ((_, int to, byte[] bytes) in due)
            {
                ends[to].Receive(bytes, nowMs);
            }
            foreach (KcpSession end in ends)
            {
                end.Update(nowMs);
            }
            read += ends[1].Read(received.AsSpan(read));
        }
        That(received.AsSpan(0, read).SequenceEqual(sent), $"all arrived, and {read} bytes did");
    }

    public static void KcpAnswersAChallengeAtOnceAndNoticesAReset()
    {
        var sent = new List<byte[]>();
        var session = new KcpSession(7, datagram => sent.Add(datagram.ToArray()));
        session.Write(new byte[] { 1, 2, 3 }, 0);
        session.Receive(Segment(KcpCommand.Push, 0x80000123, timestamp: 999), 40);
        KcpHeader answer = KcpHeader.Read(sent[1]);
        KcpHeader repeat = KcpHeader.Read(sent[2]);
        Equal((KcpCommand.Ack, 0x80000123, 999u), (answer.Command, answer.Sequence, answer.Timestamp));
        Equal((KcpCommand.Push, 0u, 0u, 3u), (repeat.Command, repeat.Sequence, repeat.NextExpected, repeat.Length));
        That(!session.WasReset && session.Read(new byte[9]) == 0, "nothing was delivered");
        session.Receive(Segment(KcpCommand.TellWindow, uint.MaxValue), 50);
        That(session.WasReset, "it was reset");
    }

    public static void KcpSurvivesAnyDatagram()
    {
        var random = new Random(2);
        var session = new KcpSession(7, datagram => That(datagram.Count <= 1200, "a datagram fits the path"));
        byte[] sink = new byte[1 << 20];
        uint Number() => random.Next(3) == 0 ? (uint)random.Next() * 2 : (uint)random.Next(300);
        for (uint nowMs = 0; nowMs < 5000; nowMs++)
        {
            byte[] datagram = new byte[random.Next(24, 1500)];
            new KcpHeader
            {
                Conversation = 7,
                Command = (KcpCommand)random.Next(80, 86),
                Window = (ushort)Number(),
                Timestamp = Number(),
                Sequence = Number(),
                NextExpected = Number(),
                Length = Number(),
            }.Write(datagram);
            session.Write(sink.AsSpan(0, 20), nowMs);
            session.Receive(datagram, nowMs);
            session.Update(nowMs);
            session.Read(sink);
        }
        Throws(ErrorCode.TooSlow, () => Enumerable.Range(0, 6).ToList().ForEach(_ => session.Write(sink, 5000)));
    }

    public static void WebSocketJoinsFragmentsAndAnswersPings()
    {
        foreach (int pieceBytes in new[] { 1, 1000 })
        {
            (WebSocketTransport socket, Pipe pipe) = OpenWebSocket(pieceBytes);
            // "a", a ping, "b" to end that message, and then "c" and "d" with each of the longer lengths.
            pipe.ToClient.Write(
                Program.FromHex("020161" + "89026869" + "800162" + "827E000163" + "827F000000000000000164" + "8800"));
            var text = new StringBuilder();
            byte[] buffer = new byte[9];
            Throws(ErrorCode.Disconnected, () =>
            {
                for (int i = 0; i < 99; i++)
                {
                    text.Append(Encoding.ASCII.GetString(buffer, 0, socket.Receive(buffer)));
                }
            });
            Equal("abcd", text.ToString());
            List<byte> pong = pipe.FromClient;
            Equal(
                (0x8A, 0x82, 'h', 'i'),
                ((int)pong[0], (int)pong[1], (char)(pong[6] ^ pong[2]), (char)(pong[7] ^ pong[3])));
        }
    }

    public static void WebSocketRefusesFramesThatAServerMayNotSend()
    {
        foreach (string hex in new[] { "810161", "828100000000", "C20161", "897E0100", "8300" })
        {
            (WebSocketTransport socket, Pipe pipe) = OpenWebSocket(1000);
            pipe.ToClient.Write(Program.FromHex(hex));
            Throws(ErrorCode.Malformed, () => socket.Receive(new byte[9]));
        }
    }

    public static void AWebSocketsRefusalSaysWhyAndWhenToComeBack()
    {
        static TickwrightException Refusal(string response) => Throws(ErrorCode.Disconnected, () =>
        {
            var pipe = new Pipe();
            pipe.ToClient.Write(Encoding.ASCII.GetBytes(response));
            new WebSocketTransport(Endpoint.Parse("wss://a.test/play"), () => pipe).Update(0);
        });
        Equal(7.0, Refusal("HTTP/1.1 503 Busy\r\nretry-after: 7\r\n\r\n").RetryAfter.TotalSeconds);
        That(
            Refusal("HTTP/1.1 302 Found\r\nLocation: ws://a.test/\r\n\r\n").Message.Contains("302"),
            "it names the status");
        Refusal("HTTP/1.1 101 Yes\r\nSec-WebSocket-Accept: wrong\r\n\r\n");
        Refusal("SSH-2.0");
        Refusal("HTTP/1.1 200 " + new string('x', 100_000));
    }

    public static void AWebSocketAddsTheSlashThatAProxyAsksFor()
    {
        var pipes = new Queue<Pipe>(new[] { new Pipe(), new Pipe() });
        Pipe second = pipes.Last();
        pipes.Peek(
            ).ToClient.Write(Encoding.ASCII.GetBytes("HTTP/1.1 301 Moved\r\nLocation: https://a.test/play/\r\n\r\n"));
        var socket = new WebSocketTransport(Endpoint.Parse("wss://a.test/play"), pipes.Dequeue);
        socket.Update(0);
        socket.Update(0);
        string request = Encoding.ASCII.GetString(second.FromClient.ToArray());
        That(request.StartsWith("GET /play/ HTTP/1.1\r\nHost: a.test\r\n"), $"it asked again: {request}");
    }

    public static void AnHttpBodyEndsInAnyOfThreeWays()
    {
        static string Read(string rest)
        {
            var pipe = new Pipe { MostBytesAtOnce = 1, IsCut = true };
            pipe.ToClient.Write(Encoding.UTF8.GetBytes("HTTP/1.1 200 OK\r\n" + rest));
            var response = new HttpResponse(expectsBody: true);
            while (!response.ReceiveFrom(pipe))
            {
            }
            return response.Text;
        }
        Equal("né", Read("Content-Length: 3\r\n\r\nné"));
        Equal("né", Read("Transfer-Encoding: chunked\r\n\r\n1\r\nn\r\n2;x\r\né\r\n0\r\n\r\n"));
        Equal("né", Read("\r\nné"));
        Throws(ErrorCode.Disconnected, () => Read("Content-Length: 9\r\n\r\nné"));
        Throws(ErrorCode.Disconnected, () => Read("Transfer-Encoding: chunked\r\n\r\nFFFFFFFF\r\nn"));
        Throws(ErrorCode.Malformed, () => Read("Transfer-Encoding: chunked\r\n\r\nx\r\n"));
    }

    private static byte[] Segment(KcpCommand command, uint sequence, uint timestamp = 0)
    {
        byte[] bytes = new byte[KcpHeader.Bytes];
        new KcpHeader { Conversation = 7, Command = command, Sequence = sequence, Timestamp = timestamp }.Write(bytes);
        return bytes;
    }

    private static (WebSocketTransport, Pipe) OpenWebSocket(int pieceBytes)
    {
        var pipe = new Pipe { MostBytesAtOnce = pieceBytes };
        var socket = new WebSocketTransport(Endpoint.Parse("ws://a.test"), () => pipe);
        socket.Update(0);
        string key = Regex.Match(Encoding.ASCII.GetString(pipe.FromClient.ToArray()), "Key: (.*)\r").Groups[1].Value;
        byte[] hash = SHA1.Create().ComputeHash(Encoding.ASCII.GetBytes(key + "258EAFA5-E914-47DA-95CA-C5AB0DC85B11"));
        string response = $"HTTP/1.1 101 Yes\r\nSec-WebSocket-Accept: {Convert.ToBase64String(hash)}\r\n\r\n";
        pipe.ToClient.Write(Encoding.ASCII.GetBytes(response));
        socket.Update(0);
        That(socket.IsOpen, "it opened");
        pipe.FromClient.Clear();
        return (socket, pipe);
    }
}
