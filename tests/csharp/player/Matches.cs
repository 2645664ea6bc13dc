using System;
using System.Collections.Generic;
using System.Linq;
using System.Threading.Tasks;
using Tickwright;
using Tickwright.Games.Arena;
using Tickwright.Games.Cards;
using Tickwright.Games.Runners;
using Tickwright.Wire;
using static Expect;

/// <summary>The scenarios that play on through every trial.</summary>
internal static class Matches
{
    public static async Task Arena(Stage stage)
    {
        await PlayArena(stage, Stage.Transports.Where(each => each != "ws"));
        That(LossyKcp.Lost > 20, $"datagrams were lost, and {LossyKcp.Lost} were");
    }

    public static Task RelayedArena(Stage stage) => PlayArena(stage, new[] { "ws", "ws" });

    /// <summary>A whole duel, in which the first player plays cards and the second passes.</summary>
    public static async Task Cards(Stage stage, string transport)
    {
        Client[] clients = { await stage.Guest(transport, "Ada"), await stage.Guest(transport, "Bo") };
        Client ada = clients[0];
        CardsMatch[] duel = await Task.WhenAll(clients.Select(async client =>
        {
            Room room = await client.FindMatch(CardsGame.Settings(turnSeconds: 300), region: stage.Unique(transport));
            return await room.Play(CardsGame.Binding);
        }));
        var taunts = new List<string>();
        int waves = 0;
        duel[1].OnTaunted += taunt => taunts.Add(taunt.Words);
        duel[0].OnWaveBroke += _ => waves++;
        await duel[0].Commands.Taunt("né 世界");
        TickwrightException refusal = await Refused(ErrorCode.CommandRefused, duel[0].Commands.Taunt("again"));
        Equal("TOO_SOON", ((CommandRefusedException)refusal).Reason);

        // Each turn after a trial is sent while the connection is dead, and must apply once.
        await TakeTurn(ada, duel);
        await stage.Undergo(Trial.KilledWorker, ada);
        await TakeTurn(ada, duel);
        await stage.Undergo(Trial.Upgrade, ada);
        await stage.Undergo(Trial.NoPolling, ada);
        await TakeTurn(ada, duel);
        Equal(3L, duel[0].Duels.Latest[0].TurnsTaken);
        That(duel[0].HandCards.Latest.All(card => card.IsMine), "the other hand is hidden");
        while (duel[0].Result == null)
        {
            await TakeTurn(ada, duel);
        }

        MatchResult result = await duel[1].Finished();
        Equal(Standing.Won, result.Seats.Single(seat => seat.UserId == ada.UserId).Standing);
        Equal((duel[0].Duels.Latest[0].WavesBroken, "né 世界"), (waves, taunts.Single()));
        That(duel.All(match => match.Stats.Reconnects >= 2), "it resumed after both trials");
        await CheckWinnings(ada, result);
        if (transport == "tcp")
        {
            await WatchReplay(stage, result, waves);
        }
    }

    public static async Task World(Stage stage)
    {
        Client client = await stage.Guest("ws");
        int loads = 0;
        int upgrades = 0;
        RunnersMatch match = await client.Play(
            RunnersGame.Binding, RunnersGame.Settings(), load: () => Task.Run(() => loads++));
        match.Upgraded += () => upgrades++;
        That(match == await client.Play(RunnersGame.Binding, RunnersGame.Settings()), "it stays in its world");
        match.Input.Step = 1;
        Task Reaches(long x) =>
            Soon(client, () => match.Runners.At(match.ConfirmedTick).Mine?.XRaw == x, $"it runs to {x}");
        await Reaches(5);
        await stage.Undergo(Trial.KilledWorker, client);
        await Soon(
            client, () => match.Stats.Reconnects > 0 && match.Status == ConnectionStatus.Connected, "it resumed");
        await stage.Undergo(Trial.Upgrade, client);
        await Reaches(9);
        // The generated code is older than this column, which has moved all the others along.
        Equal((1, 1, 3L), (loads, upgrades, match.Runners.Latest.Mine!.Value.Untyped.Raw("shield")));
        await stage.Undergo(Trial.NoPolling, client);
        match.Input.Step = -1;
        await Soon(client, () => match.Runners.At(match.ConfirmedTick).Mine?.XRaw < 0, "it runs back");
        await client.Room!.Leave();
    }

    private static async Task PlayArena(Stage stage, IEnumerable<string> transports)
    {
        Client[] clients = await Task.WhenAll(transports.Select(each => stage.Guest(each, each)));
        RoomSettings settings = ArenaGame.Settings(scoreLimit: 100);
        settings.Seats = (uint)clients.Length;
        settings.Options["score_limit"] = stage["runtime"] == "mono" ? "99" : "100"; // Keeps the runtimes' rooms apart.
        ArenaMatch[] matches = await Task.WhenAll(clients.Select(async client =>
        {
            Room room = await client.JoinOrCreate(settings);
            await room.SetReady();
            return await room.Play(ArenaGame.Binding);
        }));
        That(matches.All(match => match.Id == matches[0].Id), "they are in one match");
        Task AllPlay(int round) => Task.WhenAll(matches.Select((match, i) => MoveAndAim(clients[i], match, round)));

        await AllPlay(1);
        long firstEpoch = matches[0].Epoch;
        await stage.Undergo(Trial.KilledWorker, clients[0]);
        await AllPlay(2);
        That(matches.All(match => match.Epoch > firstEpoch), "another worker has the match");
        await stage.Undergo(Trial.Upgrade, clients[0]);

        var cameBack = new HashSet<Client>();
        foreach (Client client in clients)
        {
            client.StatusChanged += (status, _) =>
            {
                if (status == ConnectionStatus.Connected)
                {
                    cameBack.Add(client);
                }
            };
        }
        long[] reconnects = matches.Select(match => match.Stats.Reconnects).ToArray();
        await stage.Undergo(Trial.NoPolling, clients[0]);
        await AllPlay(3);
        await Soon(clients[0], () => cameBack.Count == clients.Length, "each logged in again");
        That(matches.Select((match, i) => match.Stats.Reconnects > reconnects[i]).All(did => did), "each resumed");
        That(matches.All(match => match.PredictionFailure == null), "each still predicts");
        foreach (Client client in clients)
        {
            await client.Room!.Leave();
            client.Dispose();
        }
    }

    /// <summary>The hero is predicted to move, and the server confirms the input.</summary>
    private static async Task MoveAndAim(Client client, ArenaMatch match, int round)
    {
        await Soon(client, () => match.Heroes.Drawn.Mine != null, "there is a hero");
        HeroRow hero = match.Heroes.Drawn.Mine!.Value;
        (float x, float y) = (hero.X, hero.Y);
        match.Input.MoveX = match.Input.MoveY = round % 2 == 0 ? 1 : -1;
        match.Input.Aim = 10 * round;
        await Soon(
            client, () => match.Heroes.At(match.ConfirmedTick).Mine?.AimRaw == 10 * round,
            $"{client.Name} aims in round {round}");
        await Soon(
            client, () => (hero.X, hero.Y) != (x, y) && match.PredictedTick > match.ConfirmedTick,
            "it is predicted to move");
        match.Input.MoveX = match.Input.MoveY = 0;
    }

    private static async Task TakeTurn(Client client, CardsMatch[] duel)
    {
        bool IsTurnOf(CardsMatch match) => match.Duels.Latest.Count > 0 && match.Duels.Latest[0].Turn == match.Seat;
        await Soon(client, () => duel.Any(IsTurnOf) || duel[0].Result != null, "it is someone's turn");
        if (duel[0].Result != null)
        {
            return;
        }
        CardsMatch mover = duel.First(IsTurnOf);
        long shore = mover.Duels.Latest[0].WavesBroken % 3;
        HandCardRow[] playable = mover.HandCards.Latest.Where(card => card.Kind != CardsKind.Whale).ToArray();
        bool hasRoom = mover.Creatures.Latest.Count(each => each.Shore == shore) < 3;
        bool plays = mover == duel[0] && hasRoom && playable.Length > 0;
        long tick = await (plays ? mover.Commands.Play(playable[0].Id, shore) : mover.Commands.Pass());
        await Soon(client, () => duel.All(match => match.ConfirmedTick >= tick), "both have seen the turn");
    }

    private static async Task CheckWinnings(Client winner, MatchResult result)
    {
        await winner.Room!.Until(state => state.LastResult?.MatchId == result.MatchId);
        Equal(20L, (await winner.Wallet.GetBalances())["coins"]);
        Equal(result.MatchId, (await winner.Wallet.GetLedger()).Entries.Single().Key);
        Equal(result.MatchId, (await winner.GetProfile()).Matches.Single().Result!.MatchId);
        Equal("victories", (await winner.Leaderboards.List()).Single().Name);
        LeaderboardPage around = await winner.Leaderboards.Around("victories");
        Equal(1L, around.Entries.Single(each => each.UserId == winner.UserId).Score);
        Equal(1ul, (await winner.Leaderboards.Top("victories", limit: 1)).Entries.Single().Rank);
    }

    private static async Task WatchReplay(Stage stage, MatchResult result, long waves)
    {
        Client viewer = stage.NewClient(url: await stage.Ask($"replay {result.MatchId}"));
        CardsMatch replay = await viewer.WatchReplay(CardsGame.Binding);
        replay.Seek(replay.ReplayTicks);
        await Soon(viewer, () => replay.Duels.Latest.Any(duel => duel.WavesBroken == waves), "it shows the end");
    }
}
