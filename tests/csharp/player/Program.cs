using System;
using System.Collections.Generic;
using System.Diagnostics;
using System.IO;
using System.Linq;
using System.Threading;
using System.Threading.Tasks;
using Tickwright;
using Tickwright.Transport;

/// <summary>
/// Plays many scenarios at once against real servers, on one thread, with only the SDK's public types.
/// It prints "passed NAME" or "failed NAME WHY" for each. A line "ask WHAT" waits for a line in reply.
/// </summary>
internal static class Program
{
    private static void Main(string[] arguments)
    {
        var stage =
            new Stage(arguments.Select(each => each.Split('=', 2)).ToDictionary(pair => pair[0], pair => pair[1]));
        var scenarios = new Dictionary<string, Func<Stage, Task>>
        {
            ["arena"] = Matches.Arena,
            ["relayed_arena"] = Matches.RelayedArena,
            ["world"] = Matches.World,
            ["accounts"] = Lobby.Accounts,
            ["storage"] = Lobby.Documents,
            ["routes"] = Lobby.Routes,
            ["rooms"] = Lobby.Rooms,
            ["parties"] = Lobby.Parties,
            ["ongoing_matches"] = Lobby.OngoingMatches,
        };
        foreach (string transport in Stage.Transports)
        {
            scenarios[$"cards_{transport}"] = each => Matches.Cards(each, transport);
        }
        stage.Run(scenarios);
    }
}

/// <summary>What befalls every scenario, in this order.</summary>
internal enum Trial
{
    KilledWorker,
    Upgrade,
    NoPolling,
}

/// <summary>Polls every client, and brings on each trial once all the scenarios are ready for it.</summary>
internal sealed class Stage
{
    public static readonly string[] Transports = { "tcp", "tls", "kcp", "lossy_kcp", "wss", "ws" };

    /// <summary>How long the scenarios have to be ready for a trial, or to end after the last.</summary>
    private const int TimeLimitS = 120;

    private readonly Dictionary<string, string> _settings;
    private readonly List<Client> _clients = new List<Client>();
    private readonly Queue<TaskCompletionSource<string>> _questions = new Queue<TaskCompletionSource<string>>();
    private readonly HashSet<string> _running = new HashSet<string>();
    private readonly Stopwatch _sinceTrial = new Stopwatch();
    private Task<string?>? _reply;
    private int _ready;
    private int _trialsDone;
    private bool _isInTrial;

    public Stage(Dictionary<string, string> settings) => _settings = settings;

    public string this[string setting] => _settings[setting];

    /// <summary>A name that the program under the other runtime does not use.</summary>
    public string Unique(string name) => $"{name}_{this["runtime"]}";

    public Client NewClient(string transport = "tcp", ILoginStore? store = null, string? url = null)
    {
        url ??= this[transport.Replace("lossy_", "")];
        var sockets = new SocketTransports(File.ReadAllText(this["certificate"]));
        var transports = new OneTransport(sockets, Endpoint.Parse(url), isLossy: transport.StartsWith("lossy"));
        var options = new ClientOptions { Transports = transports, Store = store };
        if (transport == "tls")
        {
            options.HttpUrl = this["http"];
        }
        var client = new Client(url, options);
        client.UnhandledException += error => Report($"failed unhandled {error}");
        _clients.Add(client);
        return client;
    }

    public async Task<Client> Guest(string transport = "tcp", string name = "Ada")
    {
        Client client = NewClient(transport);
        await client.LoginGuest(name);
        return client;
    }

    public Task<string> Ask(string what)
    {
        var answer = new TaskCompletionSource<string>();
        _questions.Enqueue(answer);
        Console.WriteLine($"ask {what}");
        return answer.Task;
    }

    /// <summary>Says that a scenario is ready for the next trial, and waits until that has been brought on.</summary>
    public async Task Undergo(Trial trial, Client client)
    {
        _ready++;
        try
        {
            while (_trialsDone <= (int)trial)
            {
                await client.Delay(TimeSpan.Zero);
            }
        }
        catch when (_trialsDone <= (int)trial)
        {
            _ready--;
            throw;
        }
    }

    public void Run(Dictionary<string, Func<Stage, Task>> scenarios)
    {
        _running.UnionWith(scenarios.Keys);
        _sinceTrial.Start();
        foreach ((string name, Func<Stage, Task> scenario) in scenarios)
        {
            _ = RunOne(name, scenario);
        }
        for (; _running.Count > 0; Thread.Sleep(12))
        {
            if (!_isInTrial && _sinceTrial.Elapsed.TotalSeconds > TimeLimitS)
            {
                Report($"failed time_limit only {_ready} of {_running.Count} are ready for trial {_trialsDone}");
                break;
            }
            foreach (Client client in _clients.ToArray())
            {
                client.Poll();
            }
            if (_questions.Count > 0)
            {
                _reply ??= Task.Run(() => (string?)Console.ReadLine());
            }
            if (_reply is { IsCompleted: true } reply)
            {
                _reply = null;
                _questions.Dequeue().SetResult(reply.Result ?? throw new EndOfStreamException());
            }
            if (_ready == _running.Count && _ready > 0 && !_isInTrial)
            {
                _ = BringOnTrial((Trial)_trialsDone);
            }
        }

        // Any scenario that is stuck now fails, with the line at which it waited.
        foreach (Client client in _clients.ToArray())
        {
            client.Dispose();
        }
    }

    private static void Report(string line) => Console.WriteLine(line.Replace("\n", " | "));

    private async Task RunOne(string name, Func<Stage, Task> scenario)
    {
        try
        {
            await scenario(this);
            Report($"passed {name}");
        }
        catch (Exception error)
        {
            Report($"failed {name} {error}");
        }
        _running.Remove(name);
    }

    private async Task BringOnTrial(Trial trial)
    {
        _isInTrial = true;
        await Ask(trial.ToString());
        if (trial == Trial.NoPolling)
        {
            Thread.Sleep(20_000);
        }
        _ready = 0;
        _trialsDone++;
        _sinceTrial.Restart();
        _isInTrial = false;
    }
}

internal static class Expect
{
    public static void That(bool holds, string what)
    {
        if (!holds)
        {
            throw new InvalidOperationException($"expected that {what}");
        }
    }

    public static void Equal<T>(T expected, T actual) => That(Equals(expected, actual), $"{actual} is {expected}");

    public static async Task Soon(Client client, Func<bool> condition, string what)
    {
        for (int waits = 0; !condition(); waits++)
        {
            That(waits < 2000, what);
            await client.Delay(TimeSpan.FromMilliseconds(20));
        }
    }

    public static async Task<TickwrightException> Refused(ErrorCode code, Operation operation)
    {
        try
        {
            await operation;
        }
        catch (TickwrightException error) when (error.Code == code)
        {
            return error;
        }
        throw new InvalidOperationException($"expected {code}");
    }
}
