using System;
using System.Collections.Generic;
using System.Linq;
using System.Reflection;
using UnityEngine;

/// <summary>Plays Unity's part: the order of its messages, scene loads, and leaving play mode.</summary>
internal static class UnityPlayer
{
    private const BindingFlags AnyMember = BindingFlags.Instance | BindingFlags.Public | BindingFlags.NonPublic;

    public static List<GameObject> Objects { get; } = new List<GameObject>();

    public static HashSet<string> HeldKeys { get; } = new HashSet<string>();

    public static List<string> Logs { get; } = new List<string>();

    public static List<Exception> Exceptions { get; } = new List<Exception>();

    public static string Label { get; set; } = "";

    public static Dictionary<string, string> Preferences { get; private set; } = new Dictionary<string, string>();

    public static Dictionary<string, string> SavedPreferences { get; set; } = new Dictionary<string, string>();

    public static void RunFrame()
    {
        List<Component> components = Objects.SelectMany(each => each.Components)
            .OrderBy(each => each.GetType().GetCustomAttribute<DefaultExecutionOrder>()?.order ?? 0)
            .ToList();
        foreach (Component each in components.Where(each => !each.HasStarted))
        {
            each.HasStarted = true;
            Send(each, "Start");
        }
        components.ForEach(each => Send(each, "Update"));
        components.ForEach(each => Send(each, "OnGUI"));
    }

    /// <summary>Sets a field, as the Inspector does.</summary>
    public static T With<T>(this T component, string field, object value)
        where T : Component
    {
        FieldInfo found = typeof(T).GetField(field, AnyMember)!;
        Frames.Check(found.IsPublic || found.IsDefined(typeof(SerializeField)), $"{field} is in the Inspector");
        found.SetValue(component, value);
        return component;
    }

    public static void LoadEmptyScene() => Objects.Where(each => !each.OutlivesScenes).ToList().ForEach(Destroy);

    /// <summary>Statics stay, as with domain reload off. Preferences that were not saved go, as on a phone.</summary>
    public static void Quit()
    {
        Objects.ToList().ForEach(Destroy);
        HeldKeys.Clear();
        Preferences = new Dictionary<string, string>(SavedPreferences);
    }

    public static void Destroy(UnityEngine.Object target)
    {
        if (target is GameObject owner && Objects.Remove(owner))
        {
            owner.Components.ForEach(each => Send(each, "OnDisable"));
            owner.Components.ForEach(each => Send(each, "OnDestroy"));
            owner.Components.ForEach(each => each.IsDestroyed = true);
            Objects.Where(each => ReferenceEquals(each.transform.Parent, owner.transform)).ToList().ForEach(Destroy);
        }
        target.IsDestroyed = true;
    }

    public static void Send(Component component, string message, params object[] arguments)
    {
        try
        {
            if (!component.IsDestroyed)
            {
                component.GetType().GetMethod(message, AnyMember)?.Invoke(component, arguments);
            }
        }
        catch (TargetInvocationException error)
        {
            Exceptions.Add(error.InnerException!);
        }
    }
}
