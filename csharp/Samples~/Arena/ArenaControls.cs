using Tickwright.Games.Arena;
using UnityEngine;
#if !ENABLE_LEGACY_INPUT_MANAGER
using UnityEngine.InputSystem;
#endif

namespace Tickwright.Samples.Arena
{
    /// <summary>Turns the keyboard and the mouse into a match's input, with whichever input system is on.</summary>
    internal static class ArenaControls
    {
        public static void Read(ArenaMatch match, ArenaView view)
        {
#if ENABLE_LEGACY_INPUT_MANAGER
            int moveX = Axis(Input.GetKey(KeyCode.A), Input.GetKey(KeyCode.D));
            int moveY = Axis(Input.GetKey(KeyCode.W), Input.GetKey(KeyCode.S));
            bool fires = Input.GetMouseButton(0);
            bool rails = Input.GetMouseButtonDown(1);
            bool dashes = Input.GetKeyDown(KeyCode.Space);
            Vector3 pointer = Input.mousePosition;
#else
            Keyboard keys = Keyboard.current;
            Mouse mouse = Mouse.current;
            if (keys == null || mouse == null)
            {
                return;
            }
            int moveX = Axis(keys.aKey.isPressed, keys.dKey.isPressed);
            int moveY = Axis(keys.wKey.isPressed, keys.sKey.isPressed);
            bool fires = mouse.leftButton.isPressed;
            bool rails = mouse.rightButton.wasPressedThisFrame;
            bool dashes = keys.spaceKey.wasPressedThisFrame;
            Vector3 pointer = mouse.position.ReadValue();
#endif
            // Held fields keep their values until they are set again.
            match.Input.MoveX = moveX;
            match.Input.MoveY = moveY;
            match.Input.Fire = fires ? 1 : 0;
            if (match.Heroes.Drawn.Mine is { } hero)
            {
                Vector3 towards = view.Camera.ScreenToWorldPoint(pointer) - ArenaView.ToScene(hero.X, hero.Y);
                float turns = Mathf.Atan2(-towards.y, towards.x) / (2 * Mathf.PI);
                match.Input.Aim = (Mathf.RoundToInt(turns * ArenaView.AimSteps) + ArenaView.AimSteps) % ArenaView.AimSteps;
            }

            // Each press of a one-off field is sent in exactly one input.
            if (dashes)
            {
                match.Input.Dash = 1;
            }
            if (rails)
            {
                match.Input.Rail = 1;
            }
        }

        private static int Axis(bool negative, bool positive) => (positive ? 1 : 0) - (negative ? 1 : 0);
    }
}
