using System;
using System.Linq;
using Godot;
using Tickwright;
using static Frames;

/// <summary>Runs the guide's scene against a real server, and then a second session of the game.</summary>
internal static class GodotChecks
{
    public static void Run(string address, string userDataFolder)
    {
        GodotPlayer.UserDataFolder = userDataFolder;
        var frames = new Frames(GodotPlayer.RunFrame);
        TickwrightNode node = GodotPlayer.Add("/root/Network", new TickwrightNode());
        GodotPlayer.Add("/root/Arena", new ArenaScene { Address = address });
        frames.Until("two heroes are drawn", () => GodotPlayer.Circles.Count == 2);
        float before = MyHeight();
        GodotPlayer.HeldActions.Add("ui_down");
        frames.Until("the hero walks down the screen", () => MyHeight() > before + 10);

        Client client = node.Client!;
        node._Notification((int)Node.NotificationApplicationPaused);
        Check(client.IsInBackground, "the client hears that the app was put away");
        node._Notification((int)Node.NotificationApplicationResumed);
        Check(!client.IsInBackground, "and that it is back");

        GodotPlayer.IsPaused = true;
        client.NameChanged += _ => throw new FormatException();
        frames.Await(client.Rename("Bo"));
        Check(GodotPlayer.Errors.Single().StartsWith("System.FormatException", StringComparison.Ordinal), "it is reported");
        GodotPlayer.Quit();
        Check(client.Status == ConnectionStatus.Closed, "quitting closes the client");

        node = GodotPlayer.Add("/root/Network", new TickwrightNode());
        Client byToken = frames.Await(node.ConnectToServer(address));
        Check(frames.Await(byToken.TryLoginAgain()), "the token is kept");
        Client byDevice = frames.Await(node.ConnectToServer(address));
        frames.Await(byDevice.LoginDevice());
        Check(byDevice.UserId == client.UserId, "the device id is kept");
        Check(byToken.Status == ConnectionStatus.Closed, "a new client closes the old one");
        GodotPlayer.Quit();
    }

    private static float MyHeight() => GodotPlayer.Circles.FirstOrDefault(each => each.Color.R == 0).Position.Y;
}
