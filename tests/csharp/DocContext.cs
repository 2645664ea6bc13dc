using System.Threading.Tasks;
using Tickwright;
using Tickwright.Games.Arena;
using Tickwright.Games.Cards;

/// <summary>What a fragment of C# in the manual may use without declaring it.</summary>
public abstract class DocContext
{
    protected Client client = null!;
    protected Room room = null!;
    protected ArenaMatch match = null!;
    protected CardsMatch cards = null!;

    protected static Task LoadScene() => Task.CompletedTask;
}
