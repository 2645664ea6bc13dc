using System;
using System.Linq;
using System.Reflection;
using System.Runtime.CompilerServices;
using Tickwright;

/// <summary>Runs what test_engines.py asks for. A check that fails throws.</summary>
internal static class Program
{
    private static void Main(string[] arguments)
    {
        switch (arguments[0])
        {
            case "unity":
                new UnityChecks(arguments[1]).Run();
                break;
            case "godot":
                GodotChecks.Run(arguments[1], arguments[2]);
                break;
            default:
                Describe();
                break;
        }
    }

    /// <summary>Lists the core's types that users import, and every static field of the SDK that could change.</summary>
    private static void Describe()
    {
        const BindingFlags Statics = BindingFlags.Static | BindingFlags.Public | BindingFlags.NonPublic;
        Type[] types = typeof(Client).Assembly.GetTypes().Concat(typeof(Program).Assembly.GetTypes())
            .Where(type => type.Namespace?.StartsWith("Tickwright", StringComparison.Ordinal) == true)
            .Where(type => !type.IsDefined(typeof(CompilerGeneratedAttribute)))
            .ToArray();
        foreach (Type type in types)
        {
            if (type.IsPublic)
            {
                Console.WriteLine($"type {type.Namespace} {type.Name}");
            }
            foreach (FieldInfo field in type.GetFields(Statics).Where(field => !field.IsLiteral))
            {
                Console.WriteLine($"{(field.IsInitOnly ? "readonly" : "mutable")} {type.Name}.{field.Name} {field.FieldType.Name}");
            }
        }
    }
}
