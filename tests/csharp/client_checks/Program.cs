using System;
using System.Collections.Generic;
using System.Linq;
using System.Reflection;
using System.Threading;
using Tickwright;
using Tickwright.Gateway;
using Tickwright.Polling;
using Tickwright.Transport;
using Tickwright.Wire;

/// <summary>Answers each line of its input, which is a verb and its arguments, with one line.</summary>
internal static class Program
{
    private static RoomState _room = new RoomState();

    private static void Main()
    {
        while (Console.ReadLine() is string line)
        {
            string[] words = line.Split(' ');
            string answer;
            try
            {
                answer = words[0] switch
                {
                    "check" => RunCheck(words[1]),
                    "recode" => Recode(FromHex(words[1]), int.Parse(words[2])),
                    "room" => FollowRoom(FromHex(words[1])),
                    "connect" => Connect(words[1], words.ElementAtOrDefault(2)),
                    _ => throw new ArgumentException(line),
                };
            }
            catch (Exception error)
            {
                answer = $"FAILED {error}";
            }
            Console.WriteLine(answer.Replace("\n", " | "));
        }
    }

    public static byte[] FromHex(string hex) =>
        Enumerable.Range(0, hex.Length / 2).Select(i => Convert.ToByte(hex.Substring(2 * i, 2), 16)).ToArray();

    public static byte[] Frame(WireMessage message)
    {
        var writer = new ProtoWriter();
        writer.WriteFrame(message);
        return writer.Written.ToArray();
    }

    private static string HexFrame(WireMessage message) => BitConverter.ToString(Frame(message)).Replace("-", "");

    private static string RunCheck(string name)
    {
        IEnumerable<Type> suites = typeof(Program).Assembly.GetTypes().Where(type => type.Name.EndsWith("Checks"));
        MethodInfo check = suites.Select(suite => suite.GetMethod(name)).Single(found => found != null)!;
        check.Invoke(null, null);
        return "ok";
    }

    /// <summary>Decodes a stream in pieces, and encodes each message again. Last comes any error's code.</summary>
    private static string Recode(byte[] stream, int pieceBytes)
    {
        var decoder = new FrameDecoder();
        var reused = new Dictionary<Tag, WireMessage?>();
        var words = new List<string>();
        try
        {
            for (int start = 0; start < stream.Length; start += pieceBytes)
            {
                decoder.Input.Write(stream.AsSpan(start, Math.Min(pieceBytes, stream.Length - start)));
                while (decoder.TryRead(out Tag tag, out ReadOnlySpan<byte> payload))
                {
                    if (!reused.ContainsKey(tag))
                    {
                        reused[tag] = Messages.Create(tag);
                    }
                    if (reused[tag] is not WireMessage message)
                    {
                        continue;
                    }
                    message.Read(payload);
                    words.Add(HexFrame(message));
                }
            }
        }
        catch (ProtocolException error)
        {
            words.Add($"!{(int)error.Code}");
        }
        return string.Join(" ", words);
    }

    private static string FollowRoom(byte[] frame)
    {
        var decoder = new FrameDecoder();
        decoder.Input.Write(frame);
        decoder.TryRead(out Tag tag, out ReadOnlySpan<byte> payload);
        WireMessage message = Messages.Create(tag)!;
        message.Read(payload);
        _room = message as RoomState ?? RoomChanges.Apply(_room, (RoomChange)message)!;
        return HexFrame(_room);
    }

    /// <summary>Connects over real sockets, and gives the bytes allocated for each exchange once it is warm.</summary>
    private static string Connect(string url, string? trustedFile)
    {
        const int Exchanges = 40;
        var loop = new PollLoop();
        var transports = new SocketTransports(trustedFile == null ? null : System.IO.File.ReadAllText(trustedFile));
        Operation<Connection> opening = Connection.Open(loop, transports, Endpoint.Parse(url));
        for (; !opening.IsCompleted; Thread.Sleep(1))
        {
            loop.Poll();
        }
        if (opening.Exception is DisconnectedException refusal)
        {
            return $"refused {refusal.Message}";
        }

        using Connection connection = opening.Result;
        var ping = new Ping();
        long before = 0;
        for (int i = -Exchanges; i < Exchanges; i++)
        {
            if (i == 0)
            {
                before = GC.GetAllocatedBytesForCurrentThread();
            }
            long received = connection.BytesIn;
            connection.SendInput(ping);
            while (true)
            {
                loop.Poll();
                Check.That(!connection.TryReceive(out _, out _), "only pongs come");
                if (connection.Failure != null)
                {
                    throw connection.Failure;
                }
                if (connection.BytesIn > received)
                {
                    break;
                }
                Thread.Sleep(1);
            }
        }
        long allocated = GC.GetAllocatedBytesForCurrentThread() - before;
        return $"allocated {(allocated + Exchanges - 1) / Exchanges}";
    }
}

internal static class Check
{
    public static void That(bool holds, string what)
    {
        if (!holds)
        {
            throw new InvalidOperationException($"expected that {what}");
        }
    }

    public static void Equal<T>(T expected, T actual) => That(Equals(expected, actual), $"{actual} is {expected}");

    public static TickwrightException Fails(ErrorCode code, Operation operation)
    {
        That(
            operation.Exception is TickwrightException, $"it failed with {code}, and not with '{operation.Exception}'");
        var error = (TickwrightException)operation.Exception!;
        Equal(code, error.Code);
        return error;
    }

    public static TickwrightException Throws(ErrorCode code, Action action)
    {
        try
        {
            action();
        }
        catch (TickwrightException error)
        {
            Equal(code, error.Code);
            return error;
        }
        throw new InvalidOperationException($"expected {code}");
    }

    public static void Succeeded(Operation operation) =>
        That(operation.IsCompleted && operation.Exception == null, $"it succeeded: {operation.Exception}");

    public static void Cancelled(Operation operation) =>
        That(operation.Exception is OperationCanceledException, $"it was cancelled: {operation.Exception}");
}
