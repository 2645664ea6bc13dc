using System;
using System.Linq;
using Tickwright;
using Tickwright.Samples.Arena;
using UnityEngine;
using static Frames;

/// <summary>Each check is one session of play mode, against a real server.</summary>
internal sealed class UnityChecks
{
    private readonly string _address;
    private readonly Frames _frames = new Frames(UnityPlayer.RunFrame);

    public UnityChecks(string address) => _address = address;

    public void Run()
    {
        // The sample comes second, so it meets the seat that the tutorial's player still has.
        Action[] checks =
        {
            TheTutorialMovesAHero, TheSampleMovesAHero, TheRunnerKeepsItsClient, TheGuideFindsAMatch,
            QuittingEarlyLogsNothing,
        };
        foreach (Action check in checks)
        {
            new GameObject("Main Camera").AddComponent<Camera>();
            check();
            Client? client = TickwrightRunner.Get().Client;
            UnityPlayer.Quit();
            _frames.Until("a last frame has run", () => true);
            Check(client?.Status == ConnectionStatus.Closed, "quitting closes the client");
            Check(UnityPlayer.Exceptions.Count == 0, $"the console is clean: {UnityPlayer.Exceptions.FirstOrDefault()}");
            Console.WriteLine(check.Method.Name);
        }
    }

    private static GameObject? Find(string name) => UnityPlayer.Objects.FirstOrDefault(each => each.name == name);

    private void TheTutorialMovesAHero()
    {
        var game = new GameObject("Game");
        ArenaSession session = game.AddComponent<ArenaSession>().With("address", _address);
        game.AddComponent<HeroViews>().With("heroPrefab", new GameObject("Capsule"));
        game.AddComponent<HeroControls>();
        _frames.Until("the match runs", () => session.Match?.ConfirmedTick > 1);
        Check(UnityPlayer.Logs.Contains("Playing in seat 0"), "the console says so");
        Check(UnityPlayer.Objects.Count(each => each.name == "Capsule(Clone)") == 2, "there are two capsules");

        GameObject mine = UnityPlayer.Objects.First(each => each.name == "Capsule(Clone)");
        WalksDownTheScreen(() => mine.transform.position.z);
        Check(session.Match!.PredictedTick > 0 && session.Match.PredictionFailure == null, "the hero is predicted");

        UnityPlayer.Send(TickwrightRunner.Get(), "OnApplicationPause", true);
        Check(session.Match.Status == ConnectionStatus.Reconnecting, "putting the app away disconnects the match");
        UnityPlayer.Send(TickwrightRunner.Get(), "OnApplicationPause", false);
        _frames.Until("the match resumes", () => session.Match.Status == ConnectionStatus.Connected);
    }

    private void TheSampleMovesAHero()
    {
        new GameObject("Game").AddComponent<ArenaSample>().With("address", _address);
        _frames.Until("the sample has a hero", () => Find("My hero") != null || UnityPlayer.Label != "Connecting");
        Check(UnityPlayer.Label == "The first to five kills wins", $"it is playing: {UnityPlayer.Label}");
        _frames.Until("everything is drawn", () => new[] { "My hero", "Rival", "Wall", "Pickup" }.All(it => Find(it) != null));
        WalksDownTheScreen(() => Find("My hero")!.transform.position.y);
        UnityPlayer.HeldKeys.Add("Mouse0");
        _frames.Until("a shot is drawn", () => Find("Shot") != null);
    }

    private void WalksDownTheScreen(Func<float> height)
    {
        _frames.Until("the hero has been placed", () => height() != 0);
        float before = height();
        UnityPlayer.HeldKeys.Add("S");
        _frames.Until("the hero walks down the screen", () => height() < before - 0.25f);
    }

    private void TheRunnerKeepsItsClient()
    {
        TickwrightRunner runner = TickwrightRunner.Get();
        Client first = _frames.Await(runner.Connect(_address));
        Check(Application.runInBackground, "the game runs without the focus");
        Check(_frames.Await(first.TryLoginAgain()), "the token has outlasted play mode");
        Check(first.Name == "Ada", "it is the tutorial's player, whose device id the sample used too");

        var options = new ClientOptions { Store = new PlayerPrefsStore("second") };
        Client second = _frames.Await(runner.Connect(_address, options));
        _frames.Await(second.LoginDevice("Bo"));
        Check(first.Status == ConnectionStatus.Closed, "a new client closes the old one");
        Check(second.UserId != first.UserId, "another profile is another player");

        UnityPlayer.LoadEmptyScene();
        Check(TickwrightRunner.Get() == runner && runner.Client == second, "the runner outlives a scene");
        var mistake = new FormatException();
        second.NameChanged += _ => throw mistake;
        _frames.Await(second.Rename("Cy"));
        Check(UnityPlayer.Exceptions.Remove(mistake), "a handler's exception is logged");

#if UNITY_WEBGL && !UNITY_EDITOR
        Check(_frames.Await(second.Fetch("healthz")).Contains("ok"), "the browser calls a route");
        Operation missing = second.Fetch("nothing", json: "{}");
        _frames.Until("the route answers", () => missing.IsCompleted);
        Check(missing.Exception is TickwrightException { Code: ErrorCode.NotFound }, "it is refused");

        var refusal = runner.Connect("tcp://127.0.0.1:1").Exception as TickwrightException;
        Check(refusal?.Message.Contains("use wss://") == true, "a browser has no TCP");
        Check(runner.Client == second, "a bad address leaves the client as it was");
#endif
    }

    private void TheGuideFindsAMatch()
    {
        Client client = _frames.Await(TickwrightRunner.Get().Connect(_address));
        _frames.Await(client.LoginGuest("Di"));
        Check(_frames.Await(Matchmaking.Play(client)).Id == client.Room!.State.MatchId, "it is in the room's match");
        Check(Find("Main Camera") == null, "the scene was loaded");
    }

    private void QuittingEarlyLogsNothing()
    {
        new GameObject("Game").AddComponent<ArenaSession>().With("address", _address);
        _frames.Until("it is connecting", () => TickwrightRunner.Get().Client != null);
    }
}
