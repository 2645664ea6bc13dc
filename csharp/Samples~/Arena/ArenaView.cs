using System;
using System.Collections.Generic;
using Tickwright.Games.Arena;
using UnityEngine;

namespace Tickwright.Samples.Arena
{
    /// <summary>Draws a match with a square sprite for each row.</summary>
    internal sealed class ArenaView : IDisposable
    {
        /// <summary>A hero's aim is in this many parts of a turn.</summary>
        public const int AimSteps = 1024;

        // The map is 1280 by 800, with y going down. One of Unity's units is 40 of the map's.
        private const float MapWidth = 1280;
        private const float MapHeight = 800;
        private const float Scale = 40;

        private readonly ArenaMatch _match;
        private readonly GameObject _root = new GameObject("Arena");
        private readonly Sprite _square = Sprite.Create(Texture2D.whiteTexture, new Rect(0, 0, 1, 1), new Vector2(0.5f, 0.5f), 1);
        private readonly Dictionary<long, GameObject> _objects = new Dictionary<long, GameObject>();

        public ArenaView(ArenaMatch match)
        {
            _match = match;
            Camera = Camera.main;
            Camera.orthographic = true;
            Camera.orthographicSize = (MapHeight / 2 / Scale) + 1;
            Camera.clearFlags = CameraClearFlags.SolidColor;
            Camera.backgroundColor = Color.black;
            Camera.transform.position = new Vector3(MapWidth / 2 / Scale, -MapHeight / 2 / Scale, -10);
            Camera.transform.eulerAngles = new Vector3(0, 0, 0);

            // A new handler of Added is also told of the rows that are already there.
            match.Obstacles.Added += wall =>
            {
                GameObject made = Add(wall.Id, "Wall", Color.gray, wall.HalfWidth + wall.Radius, wall.HalfHeight + wall.Radius);
                made.transform.position = ToScene(wall.X, wall.Y);
            };
            match.Pickups.Added += pickup => Add(pickup.Id, "Pickup", Color.green, 10, 10);
            match.Projectiles.Added += shot => Add(shot.Id, "Shot", Color.yellow, 4, 4);
            match.Heroes.Added += hero =>
                Add(hero.Id, hero.IsMine ? "My hero" : "Rival", hero.IsMine ? Color.cyan : Color.red, hero.Radius, hero.Radius);
            match.Obstacles.Removed += wall => Remove(wall.Id);
            match.Pickups.Removed += pickup => Remove(pickup.Id);
            match.Projectiles.Removed += shot => Remove(shot.Id);
            match.Heroes.Removed += hero => Remove(hero.Id);
        }

        public Camera Camera { get; }

        public static Vector3 ToScene(float x, float y) => new Vector3(x / Scale, -y / Scale, 0);

        /// <summary>In Drawn, the player's own hero is predicted, and every other row is interpolated.</summary>
        public void Draw()
        {
            foreach (var hero in _match.Heroes.Drawn)
            {
                Place(hero.Id, hero.X, hero.Y, isShown: hero.Hp > 0);
                _objects[hero.Id].transform.eulerAngles = new Vector3(0, 0, -360 * hero.Aim / AimSteps);
            }
            foreach (var shot in _match.Projectiles.Drawn)
            {
                Place(shot.Id, shot.X, shot.Y, isShown: true);
            }
            foreach (var pickup in _match.Pickups.Drawn)
            {
                Place(pickup.Id, pickup.X, pickup.Y, isShown: pickup.ReadyAt <= _match.ConfirmedTick);
            }
        }

        public void Dispose()
        {
            UnityEngine.Object.Destroy(_root);
            UnityEngine.Object.Destroy(_square);
        }

        private GameObject Add(long id, string name, Color color, float halfWidth, float halfHeight)
        {
            var made = new GameObject(name);
            made.transform.SetParent(_root.transform);
            made.transform.localScale = new Vector3(2 * halfWidth / Scale, 2 * halfHeight / Scale, 1);
            SpriteRenderer renderer = made.AddComponent<SpriteRenderer>();
            renderer.sprite = _square;
            renderer.color = color;
            _objects[id] = made;
            return made;
        }

        private void Place(long id, float x, float y, bool isShown)
        {
            _objects[id].transform.position = ToScene(x, y);
            _objects[id].SetActive(isShown);
        }

        private void Remove(long id)
        {
            if (_objects.Remove(id, out GameObject? removed))
            {
                UnityEngine.Object.Destroy(removed);
            }
        }
    }
}
