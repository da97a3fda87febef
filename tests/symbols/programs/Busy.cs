// Spends its time in Hot, under known callers. It also allocates, collects and throws.
using System;
using System.Runtime.CompilerServices;

static class Busy
{
    static object kept;

    [MethodImpl(MethodImplOptions.NoInlining)]
    static long Hot(int n)
    {
        long sum = 0;
        for (int i = 0; i < n; i++)
            sum = (sum * 31 + i) % 1000003;
        return sum;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Churn()
    {
        for (int i = 0; i < 20; i++)
            kept = new byte[50000];
        GC.Collect();
        try { throw new InvalidOperationException("on purpose"); } catch (InvalidOperationException) { }
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static long Middle(int turns)
    {
        long total = 0;
        for (int i = 0; i < turns; i++) {
            total += Hot(3000000);
            Churn();
        }
        return total;
    }

    static void Main(string[] arguments)
    {
        Console.WriteLine("started");
        if (arguments.Length > 1)
            Console.ReadLine();
        System.Threading.Thread.Sleep(300);
        Console.WriteLine(Middle(int.Parse(arguments[0])));
    }
}
