using System;
using System.Diagnostics;
using System.IO;
using System.Threading;
using Tickwright;
using Tickwright.Games.Arena;
using Tickwright.Games.Swarm;
using Tickwright.Transport;
using Tickwright.Wire;

/// <summary>
/// Plays a match as a game would, at 60 frames a second, and prints what that allocated. The SDK starts no thread,
/// so this thread's counter covers all of it, with the socket. benchmarks/csharp.py gives the arguments.
/// </summary>
internal sealed class Allocations
{
    private const int FrameMs = 16;
    private const int Npcs = 1000;
    private const int Bots = 3;
    private const int Forever = 1_000_000;

    private readonly Client _client;
    private Match _match = null!;
    private Action _playFrame = () => { };
    private double _checksum;
    private long _frames;
    private long _rowsRead;
    private long _callbacks;
    private long _busyTicks;

    private Allocations(string url, string certificateFile)
    {
        _client = new Client(
            url, new ClientOptions { Transports = new SocketTransports(File.ReadAllText(certificateFile)) });
        _client.UnhandledException += error => Environment.FailFast(error.ToString());
    }

    /// <summary>The control stores its objects here, so that the runtime cannot leave them unmade.</summary>
    public object? Kept { get; private set; }

    private static void Main(string[] arguments)
    {
        var benchmark = new Allocations(arguments[1], arguments[2]);
        benchmark.Wait(arguments[0] == "swarm" ? benchmark.JoinSwarm() : benchmark.JoinArena());
        benchmark.Measure(int.Parse(arguments[3]), int.Parse(arguments[4]), int.Parse(arguments[5]));
    }

    private async Operation<TMatch> Join<TMatch>(GameBinding<TMatch> binding, RoomSettings settings)
        where TMatch : Match
    {
        await _client.LoginGuest("benchmark");
        settings.Mode = Mode.Statesync;
        Room room = await _client.CreateRoom(settings);
        for (int bot = 0; bot < Bots; bot++)
        {
            await room.AddBot();
        }
        await room.Start();
        TMatch match = await room.Play(binding);
        _match = match;
        return match;
    }

    private async Operation JoinSwarm()
    {
        SwarmMatch match = await Join(SwarmGame.Binding, SwarmGame.Settings(npcs: Npcs, ticks: Forever));
        match.Npcs.Changed += (npc, before) => Note(npc.Hp - before.Hp);
        _playFrame = () =>
        {
            match.Input.Dx = (int)(_frames / 40 % 3) - 1;
            match.Input.Dy = (int)(_frames / 70 % 3) - 1;
            foreach (NpcRow npc in match.Npcs.Drawn)
            {
                Read(npc.X + npc.Y + npc.Hp);
            }
            foreach (PlayerRow player in match.Players.Drawn)
            {
                Read(player.X + player.Y);
            }
        };
    }

    private async Operation JoinArena()
    {
        ArenaMatch match = await Join(ArenaGame.Binding, ArenaGame.Settings(scoreLimit: 100));
        match.Projectiles.Added += bullet => Note(bullet.X);
        match.Projectiles.Removed += bullet => Note(bullet.X);
        match.OnWound += wound => Note(wound.Damage);
        match.OnKill += kill => Note(kill.Victim);
        _playFrame = () =>
        {
            match.Input.MoveX = (int)(_frames / 40 % 3) - 1;
            match.Input.Aim = (int)(_frames % 1024);
            match.Input.Fire = 1;
            match.Input.Dash = _frames % 90 == 0 ? 1 : 0;
            foreach (HeroRow hero in match.Heroes.Drawn)
            {
                Read(hero.HasTag(ArenaContent.Tags.StateDead) ? 0 : hero.X);
            }
            foreach (ProjectileRow bullet in match.Projectiles.Drawn)
            {
                Read(bullet.X + bullet.Y);
            }
        };
    }

    private void Read(double value)
    {
        _checksum += value;
        _rowsRead++;
    }

    private void Note(double value)
    {
        _checksum += value;
        _callbacks++;
    }

    private void Wait(Operation operation)
    {
        for (; !operation.IsCompleted; Thread.Sleep(FrameMs))
        {
            _client.Poll();
        }
        operation.GetAwaiter().GetResult();
    }

    private void Measure(int warmUpTicks, int ticks, int controlTicks)
    {
        Play(warmUpTicks, isControl: false);
        (long frames, long inputs, long bytesIn) = (_frames, _match.Stats.InputsSent, _match.Stats.BytesIn);
        (_rowsRead, _callbacks, _busyTicks) = (0, 0, 0);
        long bytes = Play(ticks, isControl: false);
        frames = _frames - frames;
        string figures = $"\"ticks\": {ticks}, \"allocated_bytes\": {bytes}, \"frames\": {frames}, "
            + $"\"rows_read\": {_rowsRead}, \"callbacks\": {_callbacks}, "
            + $"\"inputs\": {_match.Stats.InputsSent - inputs}, "
            + $"\"bytes_in\": {_match.Stats.BytesIn - bytesIn}, \"reconnects\": {_match.Stats.Reconnects}, "
            + $"\"frame_us\": {_busyTicks * 1_000_000 / Stopwatch.Frequency / frames}";

        long controlFrom = _frames;
        long controlBytes = Play(controlTicks, isControl: true);
        Console.WriteLine(
            $"{{{figures}, \"control_objects\": {_frames - controlFrom}, \"control_bytes\": {controlBytes}}}");
        _client.Dispose();
    }

    /// <summary>
    /// Plays for some ticks, and returns the bytes allocated. The control adds one empty object a frame.
    /// </summary>
    private long Play(int ticks, bool isControl)
    {
        long until = _match.ConfirmedTick + ticks;
        long before = GC.GetAllocatedBytesForCurrentThread();
        for (; _match.ConfirmedTick < until; Thread.Sleep(FrameMs))
        {
            if (_match.Status == ConnectionStatus.Closed)
            {
                throw new InvalidOperationException(
                    "the match closed", _match.Failure);
            }
            long began = Stopwatch.GetTimestamp();
            _client.Poll();
            _playFrame();
            _busyTicks += Stopwatch.GetTimestamp() - began;
            _frames++;
            if (isControl)
            {
                Kept = new object();
            }
        }
        return GC.GetAllocatedBytesForCurrentThread() - before;
    }
}
