// The few parts of Godot 4 that the node and the guide use, with Godot's signatures.
#nullable disable

using System;
using System.Collections.Generic;
using System.Linq;

namespace Godot
{
    public class Node
    {
        public const long NotificationApplicationResumed = 2014;
        public const long NotificationApplicationPaused = 2015;

        public enum ProcessModeEnum : long
        {
            Inherit = 0,
            Always = 3,
        }

        public ProcessModeEnum ProcessMode { get; set; }

        public int ProcessPriority { get; set; }

        public T GetNode<T>(NodePath path)
            where T : class => (T)(object)GodotPlayer.Nodes[path.Text];

        public virtual void _Ready()
        {
        }

        public virtual void _Process(double delta)
        {
        }

        public virtual void _Notification(int what)
        {
        }

        public virtual void _ExitTree()
        {
        }
    }

    public class Node2D : Node
    {
        public virtual void _Draw()
        {
        }

        public void QueueRedraw() => GodotPlayer.ToRedraw.Add(this);

        public void DrawCircle(Vector2 position, float radius, Color color) => GodotPlayer.Circles.Add((position, color));
    }

    public sealed class NodePath
    {
        internal string Text { get; private set; }

        public static implicit operator NodePath(string from) => new NodePath { Text = from };
    }

    public sealed class StringName
    {
        internal string Text { get; private set; }

        public static implicit operator StringName(string from) => new StringName { Text = from };
    }

    public struct Vector2
    {
        public float X, Y;

        public Vector2(float x, float y) => (X, Y) = (x, y);
    }

    public struct Color
    {
        public float R, G, B;
    }

    public static class Colors
    {
        public static Color Cyan => new Color { G = 1, B = 1 };

        public static Color Red => new Color { R = 1 };
    }

    public static class Input
    {
        public static float GetAxis(StringName negativeAction, StringName positiveAction) =>
            (GodotPlayer.HeldActions.Contains(positiveAction.Text) ? 1 : 0)
            - (GodotPlayer.HeldActions.Contains(negativeAction.Text) ? 1 : 0);
    }

    public static class GD
    {
        public static void Print(string what) => Console.WriteLine(what);

        public static void PushError(string message) => GodotPlayer.Errors.Add(message);
    }

    public static class OS
    {
        public static string GetUserDataDir() => GodotPlayer.UserDataFolder;
    }

    [AttributeUsage(AttributeTargets.Field | AttributeTargets.Property)]
    public sealed class ExportAttribute : Attribute
    {
    }

    /// <summary>Plays Godot's part: the order of processing, pausing and quitting.</summary>
    internal static class GodotPlayer
    {
        public static Dictionary<string, Node> Nodes { get; } = new Dictionary<string, Node>();

        public static HashSet<string> HeldActions { get; } = new HashSet<string>();

        public static HashSet<Node2D> ToRedraw { get; } = new HashSet<Node2D>();

        public static List<(Vector2 Position, Color Color)> Circles { get; } = new List<(Vector2, Color)>();

        public static List<string> Errors { get; } = new List<string>();

        public static string UserDataFolder { get; set; }

        public static bool IsPaused { get; set; }

        public static T Add<T>(string path, T node)
            where T : Node
        {
            Nodes[path] = node;
            node._Ready();
            return node;
        }

        public static void RunFrame()
        {
            foreach (Node node in Nodes.Values.OrderBy(each => each.ProcessPriority).ToList())
            {
                if (!IsPaused || node.ProcessMode == Node.ProcessModeEnum.Always)
                {
                    node._Process(1.0 / 60);
                }
            }
            if (ToRedraw.Count > 0)
            {
                Circles.Clear();
            }
            foreach (Node2D node in ToRedraw)
            {
                node._Draw();
            }
            ToRedraw.Clear();
        }

        public static void Quit()
        {
            foreach (Node node in Nodes.Values.Reverse())
            {
                node._ExitTree();
            }
            Nodes.Clear();
        }
    }
}
