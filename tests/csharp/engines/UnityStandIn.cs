// The few parts of Unity that the package, its sample and the guide use. Public members have Unity's
// signatures, and no nullable annotations, since Unity has none. UnityPlayer plays the engine's part.
#nullable disable

using System;
using System.Collections.Generic;
using System.Linq;

namespace UnityEngine
{
    public class Object
    {
        public string name { get; set; }

        internal bool IsDestroyed { get; set; }

        // As in Unity, a destroyed object equals null.
        public static bool operator ==(Object x, Object y) => ReferenceEquals(Living(x), Living(y));

        public static bool operator !=(Object x, Object y) => !(x == y);

        public static T FindAnyObjectByType<T>()
            where T : Object => UnityPlayer.Objects.SelectMany(each => each.Components).OfType<T>().FirstOrDefault();

        public static T Instantiate<T>(T original)
            where T : Object => (T)(Object)new GameObject(original.name + "(Clone)");

        public static void DontDestroyOnLoad(Object target) => ((GameObject)target).OutlivesScenes = true;

        public static void Destroy(Object obj) => UnityPlayer.Destroy(obj);

        public override bool Equals(object other) => ReferenceEquals(this, other);

        public override int GetHashCode() => base.GetHashCode();

        private static Object Living(Object x) => x is { IsDestroyed: false } ? x : null;
    }

    public sealed class GameObject : Object
    {
        public GameObject(string name)
        {
            this.name = name;
            transform = AddComponent<Transform>();
            UnityPlayer.Objects.Add(this);
        }

        public Transform transform { get; }

        public bool activeSelf { get; private set; } = true;

        internal List<Component> Components { get; } = new List<Component>();

        internal bool OutlivesScenes { get; set; }

        public void SetActive(bool value) => activeSelf = value;

        public T GetComponent<T>() => Components.OfType<T>().FirstOrDefault();

        public T AddComponent<T>()
            where T : Component
        {
            T component = Activator.CreateInstance<T>();
            component.gameObject = this;
            Components.Add(component);
            UnityPlayer.Send(component, "Awake");
            UnityPlayer.Send(component, "OnEnable");
            return component;
        }
    }

    public class Component : Object
    {
        public GameObject gameObject { get; internal set; }

        public Transform transform => gameObject.transform;

        internal bool HasStarted { get; set; }

        public T GetComponent<T>() => gameObject.GetComponent<T>();
    }

    public class MonoBehaviour : Component
    {
    }

    public class Transform : Component
    {
        public Vector3 position { get; set; }

        public Vector3 localScale { get; set; }

        public Vector3 eulerAngles { get; set; }

        internal Transform Parent { get; private set; }

        public void SetParent(Transform p) => Parent = p;
    }

    public sealed class Camera : Component
    {
        public static Camera main => FindAnyObjectByType<Camera>();

        public bool orthographic { get; set; }

        public float orthographicSize { get; set; }

        public Color backgroundColor { get; set; }

        public CameraClearFlags clearFlags { get; set; }

        public Vector3 ScreenToWorldPoint(Vector3 position) => position;
    }

    public enum CameraClearFlags
    {
        Skybox = 1,
        SolidColor = 2,
    }

    public sealed class SpriteRenderer : Component
    {
        public Sprite sprite { get; set; }

        public Color color { get; set; }

        public int sortingOrder { get; set; }
    }

    public sealed class Sprite : Object
    {
        public static Sprite Create(Texture2D texture, Rect rect, Vector2 pivot, float pixelsPerUnit) => new Sprite();
    }

    public sealed class Texture2D : Object
    {
        public static Texture2D whiteTexture => new Texture2D();
    }

    public struct Vector2
    {
        public float x, y;

        public Vector2(float x, float y) => (this.x, this.y) = (x, y);

        public static implicit operator Vector3(Vector2 v) => new Vector3(v.x, v.y, 0);
    }

    public struct Vector3
    {
        public float x, y, z;

        public Vector3(float x, float y, float z) => (this.x, this.y, this.z) = (x, y, z);

        public static Vector3 operator -(Vector3 a, Vector3 b) => new Vector3(a.x - b.x, a.y - b.y, a.z - b.z);

        public static Vector3 operator /(Vector3 a, float d) => new Vector3(a.x / d, a.y / d, a.z / d);
    }

    public struct Rect
    {
        public Rect(float x, float y, float width, float height)
        {
        }
    }

    public struct Color
    {
        public float r, g, b;

        public Color(float r, float g, float b) => (this.r, this.g, this.b) = (r, g, b);

        public static Color black => new Color(0, 0, 0);

        public static Color gray => new Color(0.5f, 0.5f, 0.5f);

        public static Color red => new Color(1, 0, 0);

        public static Color green => new Color(0, 1, 0);

        public static Color cyan => new Color(0, 1, 1);

        public static Color yellow => new Color(1, 0.92f, 0.016f);
    }

    public struct Mathf
    {
        public const float PI = (float)Math.PI;

        public static float Atan2(float y, float x) => (float)Math.Atan2(y, x);

        public static int RoundToInt(float f) => (int)Math.Round(f);
    }

    /// <summary>This one is always done, so as in Unity a new handler is called at once.</summary>
    public class AsyncOperation
    {
        public event Action<AsyncOperation> completed
        {
            add => value(this);
            remove { }
        }
    }

    public class Application
    {
        public static bool runInBackground { get; set; }
    }

    public class Debug
    {
        public static void Log(object message) => UnityPlayer.Logs.Add(message.ToString());

        public static void LogException(Exception exception) => UnityPlayer.Exceptions.Add(exception);
    }

    public class GUILayout
    {
        public static void Label(string text, params object[] options) => UnityPlayer.Label = text;
    }

    public class PlayerPrefs
    {
        public static bool HasKey(string key) => UnityPlayer.Preferences.ContainsKey(key);

        public static string GetString(string key) => UnityPlayer.Preferences.TryGetValue(key, out var value) ? value : "";

        public static void SetString(string key, string value) => UnityPlayer.Preferences[key] = value;

        public static void Save() => UnityPlayer.SavedPreferences = new Dictionary<string, string>(UnityPlayer.Preferences);
    }

    public sealed class SerializeField : Attribute
    {
    }

    public sealed class AddComponentMenu : Attribute
    {
        public AddComponentMenu(string menuName)
        {
        }
    }

    public class DefaultExecutionOrder : Attribute
    {
        public DefaultExecutionOrder(int order) => this.order = order;

        public int order { get; }
    }

    public enum KeyCode
    {
        Space = 32,
        A = 97,
        D = 100,
        S = 115,
        W = 119,
    }

    /// <summary>The old input system. As in Unity, it compiles in any project, and throws where it is switched off.</summary>
    public class Input
    {
        public static Vector3 mousePosition => IsHeld("") ? default : new Vector3(100, 0, 0);

        public static bool GetKey(KeyCode key) => IsHeld(key.ToString());

        public static bool GetKeyDown(KeyCode key) => IsHeld(key.ToString());

        public static bool GetMouseButton(int button) => IsHeld($"Mouse{button}");

        public static bool GetMouseButtonDown(int button) => IsHeld($"Mouse{button}");

        public static float GetAxisRaw(string axisName) => axisName == "Horizontal"
            ? (IsHeld("D") ? 1 : 0) - (IsHeld("A") ? 1 : 0)
            : (IsHeld("W") ? 1 : 0) - (IsHeld("S") ? 1 : 0);

#if ENABLE_LEGACY_INPUT_MANAGER
        private static bool IsHeld(string key) => UnityPlayer.HeldKeys.Contains(key);
#else
        private static bool IsHeld(string key) => throw new InvalidOperationException("the old input system is off");
#endif
    }
}

namespace UnityEngine.SceneManagement
{
    public class SceneManager
    {
        public static AsyncOperation LoadSceneAsync(string sceneName)
        {
            UnityPlayer.LoadEmptyScene();
            return new AsyncOperation();
        }
    }
}

#if ENABLE_INPUT_SYSTEM
namespace UnityEngine.InputSystem
{
    public class Keyboard
    {
        public static Keyboard current { get; } = new Keyboard();

        public Controls.ButtonControl aKey { get; } = new Controls.ButtonControl("A");

        public Controls.ButtonControl dKey { get; } = new Controls.ButtonControl("D");

        public Controls.ButtonControl sKey { get; } = new Controls.ButtonControl("S");

        public Controls.ButtonControl wKey { get; } = new Controls.ButtonControl("W");

        public Controls.ButtonControl spaceKey { get; } = new Controls.ButtonControl("Space");
    }

    public class Mouse
    {
        public static Mouse current { get; } = new Mouse();

        public Controls.ButtonControl leftButton { get; } = new Controls.ButtonControl("Mouse0");

        public Controls.ButtonControl rightButton { get; } = new Controls.ButtonControl("Mouse1");

        public Controls.Vector2Control position { get; } = new Controls.Vector2Control();
    }
}

namespace UnityEngine.InputSystem.Controls
{
    public class ButtonControl
    {
        private readonly string _key;

        internal ButtonControl(string key) => _key = key;

        public bool isPressed => UnityPlayer.HeldKeys.Contains(_key);

        public bool wasPressedThisFrame => isPressed;
    }

    public class Vector2Control
    {
        public Vector2 ReadValue() => new Vector2(100, 0);
    }
}
#endif
